package datastore_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"certus/config"
	"certus/sandbox/datastore"
	"certus/sandbox/guest/store"
	"certus/sandbox/sandboxtest"
	"certus/sandbox/wire"
)

// server is a real mongod on this machine, started as a guest's is, with the agent's client.
type server struct {
	datastore.Instance
	stores  *store.Stores
	process *os.Process
}

func startMongoDB(t *testing.T) server {
	mongod, data := sandboxtest.Mongod(t), t.TempDir()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	free.Close()
	s := server{stores: store.New(nil), Instance: datastore.Instance{Name: "db", Datastore: config.Datastore{Kind: config.MongoDB}, Port: free.Addr().(*net.TCPAddr).Port}}
	cmd := exec.Command("sh", "-c", "mkdir db\n"+strings.ReplaceAll(s.Serve(), wire.DataDir, data))
	cmd.Dir, cmd.Env = data, []string{"PATH=" + filepath.Dir(mongod) + ":/usr/bin:/bin"}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	s.process = cmd.Process
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if _, err := s.do(t, wire.StoreCall{Op: wire.StorePing}); err == nil {
			break
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
	s.must(t, s.Open()...)
	return s
}

func (s server) do(t *testing.T, call wire.StoreCall) (wire.StoreReply, error) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	call.Store = s.Address()
	return s.stores.Do(ctx, call)
}

// must returns the last call's answer.
func (s server) must(t *testing.T, calls ...wire.StoreCall) (answer string) {
	t.Helper()
	for _, call := range calls {
		reply, err := s.do(t, call)
		if err != nil || reply.Refusal != "" {
			t.Fatalf("%s %.200s: %v %s", call.Op, call.Query, err, reply.Refusal)
		}
		answer = string(reply.JSON)
	}
	return answer
}

func (s server) seed(t *testing.T, documents string) {
	t.Helper()
	calls, err := s.LoadDocuments([]byte(documents))
	if err != nil {
		t.Fatal(err)
	}
	s.must(t, calls...)
}

func query(command string, args ...string) wire.StoreCall {
	call := wire.StoreCall{Op: wire.StoreQuery, Query: command}
	for _, arg := range args {
		call.Args = append(call.Args, json.RawMessage(arg))
	}
	return call
}

func wantJSON(t *testing.T, got, want string) {
	t.Helper()
	decode := func(text string) (value any) {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&value); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		return value
	}
	if diff := cmp.Diff(decode(want), decode(got)); diff != "" {
		t.Error(diff)
	}
}

func TestMongoDB(t *testing.T) {
	s := startMongoDB(t)
	baseline, changes := wire.StoreCall{Op: wire.StoreBaseline}, wire.StoreCall{Op: wire.StoreChanges}
	const ada = `{"$oid": "0123456789abcdef01234567"}`
	s.seed(t, `{"refunds": [], "orders": [
		{"_id": 1, "buyer": `+ada+`, "lines": [{"sku": "a", "n": 1}], "at": {"$date": "2024-01-02T03:04:05Z"}},
		{"_id": 2, "price": "$1"},
		{"_id": {"shop": 1, "n": 3}, "buyer": "0123456789abcdef01234567"}]}`)

	t.Run("changed documents", func(t *testing.T) {
		wantJSON(t, s.must(t, baseline,
			query(`{"insert": "orders", "documents": [{"_id": 4, "big": 9007199254740993, "exact": {"$numberDecimal": "19.90"}, "note": "it's \"ü\"", "none": null}]}`),
			query(`{"update": "orders", "updates": [{"q": {"_id": 1}, "u": {"$inc": {"lines.0.n": 1}}}, {"q": {"_id.n": 3}, "u": {"$set": {"buyer": `+ada+`}}}]}`),
			query(`{"delete": "orders", "deletes": [{"q": {"_id": 2}, "limit": 1}]}`),
			query(`{"insert": "items", "documents": [{"_id": "theirs"}], "$db": "shop"}`),
			query(`{"insert": "shop.items", "documents": [{"_id": "ours"}]}`),
			query(`{"create": "recent", "viewOn": "orders", "pipeline": []}`),
			changes,
		), `{
			"orders": {
				"inserted": [{"_id": 4, "big": 9007199254740993, "exact": {"$numberDecimal": "19.90"}, "note": "it's \"ü\"", "none": null}],
				"updated": [
					{"before": {"_id": 1, "buyer": `+ada+`, "lines": [{"sku": "a", "n": 1}], "at": {"$date": "2024-01-02T03:04:05Z"}},
					 "after":  {"_id": 1, "buyer": `+ada+`, "lines": [{"sku": "a", "n": 2}], "at": {"$date": "2024-01-02T03:04:05Z"}}},
					{"before": {"_id": {"shop": 1, "n": 3}, "buyer": "0123456789abcdef01234567"}, "after": {"_id": {"shop": 1, "n": 3}, "buyer": `+ada+`}}],
				"deleted": [{"_id": 2, "price": "$1"}]},
			"refunds": {"inserted": [], "updated": [], "deleted": []},
			"shop.items": {"inserted": [{"_id": "theirs"}], "updated": [], "deleted": []},
			"app.shop.items": {"inserted": [{"_id": "ours"}], "updated": [], "deleted": []}}`)
		dropped := s.must(t, query(`{"dropDatabase": 1, "$db": "shop"}`), changes)
		if strings.Count(dropped, "_id") != 1 || !strings.Contains(dropped, `"deleted":[{"_id":"theirs"}]`) {
			t.Errorf("after a database was dropped: %s", dropped)
		}
	})

	t.Run("queries", func(t *testing.T) {
		const byBuyer = `{"find": "orders", "filter": {"buyer": %s, "_id": "$2"}, "projection": {"_id": 1}}`
		wantJSON(t, s.must(t, query(fmt.Sprintf(byBuyer, `{"$oid": "$1"}`), `"0123456789abcdef01234567"`, "1")), `[{"_id": 1}]`)
		wantJSON(t, s.must(t, query(fmt.Sprintf(byBuyer, `"$1"`), ada, "1")), `[{"_id": 1}]`)
		wantJSON(t, s.must(t, query(fmt.Sprintf(byBuyer, `"$1"`), `"$2"`, "1")), `[]`)
		wantJSON(t, s.must(t, query(`{"count": "orders", "query": {"_id": 1}}`)), `[{"n": 1}]`)
		wantJSON(t, s.must(t, query(`{"aggregate": "orders", "pipeline": [{"$match": {"_id": 1}}, {"$project": {"n": {"$sum": "$lines.n"}}}], "cursor": {"batchSize": 0}}`)), `[{"_id": 1, "n": 2}]`)
		for want, call := range map[string]wire.StoreCall{
			"no such command":         query(`{"fnid": "orders"}`),
			"duplicate key":           query(`{"insert": "orders", "documents": [{"_id": 1}]}`),
			"not Extended JSON":       query(`db.orders.find()`),
			"argument 1 holds an":     query(fmt.Sprintf(byBuyer, `"$1"`), `{"$ne": null}`, "1"),
			"argument 2 holds an":     query(fmt.Sprintf(byBuyer, `"$1"`), ada, `[{"$regularExpression": {"pattern": "", "options": ""}}]`),
			"the command is not Exte": query(fmt.Sprintf(byBuyer, `{"$oid": "$1"}`), `"nobody"`, "1"),
		} {
			if reply, err := s.do(t, call); err != nil || !strings.Contains(reply.Refusal, want) {
				t.Errorf("%s: got %+v, %v; want a refusal with %q", call.Query, reply, err, want)
			}
		}
	})

	t.Run("limits", func(t *testing.T) {
		overLimit := func(want string) {
			t.Helper()
			for _, call := range []wire.StoreCall{changes, query(`{"find": "many"}`)} {
				if _, err := s.do(t, call); err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
					t.Errorf("%s: got %v, want %s", call.Op, err, want)
				}
			}
			s.must(t, wire.StoreCall{Op: wire.StorePing}, query(`{"drop": "many"}`))
			if _, err := s.do(t, changes); err == nil {
				t.Error("changes were given against a reading that failed")
			}
			s.must(t, changes)
		}
		s.seed(t, `{"many": [{}`+strings.Repeat(", {}", 100_000)+`]}`)
		overLimit("more than 100000 rows")
		for range 3 {
			s.must(t, query(`{"insert": "many", "documents": [{"text": "`+strings.Repeat("x", 11<<20)+`"}]}`))
		}
		overLimit("more than 32 MiB")
	})

	t.Run("a server that has died refuses nothing", func(t *testing.T) {
		if err := s.process.Kill(); err != nil {
			t.Fatal(err)
		}
		_, _ = s.process.Wait()
		if reply, err := s.do(t, query(`{"find": "orders"}`)); err == nil {
			t.Errorf("got %+v", reply)
		}
	})
}
