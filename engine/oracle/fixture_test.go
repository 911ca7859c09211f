package oracle_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"certus/config"
	"certus/engine/ledger"
	"certus/engine/oracle"
	"certus/engine/oracle/builtin/builtintest"
	"certus/engine/record"
	"certus/engine/verdict"
	"certus/sandbox/lifecycle"
)

const secret = "sk-live-0123456789"

// bench is a real ledger, into which a test plays observations as a harness would.
type bench struct {
	testing.TB
	*ledger.Broker
	store builtintest.Blobs
	keys  ledger.Keyring
}

func newBench(t testing.TB, edit ...func(*record.Header)) *bench {
	t.Helper()
	store, err := ledger.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	const env = "image: {debian: bookworm}\nservices: {api: {run: serve, port: 8000}}\n"
	b := &bench{TB: t, store: builtintest.Blobs{}, keys: store.Keys}
	header := record.Header{Run: ledger.NewRunID(), Started: time.Now(), Policy: config.DefaultPolicy(), Env: b.store.Put(env)}
	header.Policy.Repeats = 1
	for _, e := range edit {
		e(&header)
	}
	if b.Broker, err = store.Create(header, map[string]string{"KEY": secret}, nil); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Abort)
	return b
}

// webClaim is a claim over one HTTP step, named web.
func webClaim(t testing.TB, obligations string) record.Claim {
	return builtintest.Claim(t, "claim: It works\nplan: [{id: web, http: {service: api, path: /}}]\nobligations:\n"+obligations)
}

func (b *bench) claim(obligations string) record.Claim { return b.plan(webClaim(b, obligations)) }

func (b *bench) plan(c record.Claim) record.Claim {
	b.Append(record.Entry{Claim: &c})
	return c
}

func (b *bench) trial(c record.Claim, base, head []record.Observation) {
	for _, data := range b.store {
		b.Put(record.Scope{}, "artifact", "application/octet-stream", []byte(data))
	}
	number := len(b.Run().Trials) + 1
	b.Append(record.Entry{Scope: record.Scope{Trial: number}, Fork: &record.Fork{Claim: c.ID, Round: c.Round, Repeat: len(b.Run().TrialsOf(c)) + 1}})
	for side, observations := range map[lifecycle.Side][]record.Observation{lifecycle.Base: base, lifecycle.Head: head} {
		scope := record.Scope{Trial: number, Side: side}
		for _, state := range []lifecycle.State{lifecycle.Ready, lifecycle.Driving} {
			b.Append(record.Entry{Scope: scope, Event: lifecycle.Event{Transition: &lifecycle.Transition{To: state}}})
		}
		for _, o := range observations {
			b.Append(record.Entry{Scope: scope, Observation: &o})
		}
		b.Append(record.Entry{Scope: scope, Coverage: &record.Coverage{}})
	}
}

// respond plays a trial in which each twin answers with a body.
func (b *bench) respond(c record.Claim, base, head string) {
	b.trial(c, []record.Observation{b.store.HTTP(200, base)}, []record.Observation{b.store.HTTP(200, head)})
}

func (b *bench) assess(options oracle.Options, c record.Claim) *record.Claim {
	b.Helper()
	// The compiler's cache outlives the test, as Go's own does.
	cache, err := os.UserCacheDir()
	if err != nil {
		b.Fatal(err)
	}
	options.Cache = filepath.Join(cache, "certus-test")
	next, err := oracle.New(options).Assess(b.Context(), b.Broker, c)
	if err != nil || b.Err() != nil {
		b.Fatal(err, b.Err())
	}
	return next
}

// want checks an obligation's status in the verdict, and words of its reason.
func (b *bench) want(id string, status record.ObligationStatus, reason string) record.Judgement {
	b.Helper()
	for _, j := range verdict.Judge(b.Run(), nil).Obligations {
		if j.ID != id {
			continue
		}
		if j.Status != status || !strings.Contains(j.Reason, reason) {
			b.Errorf("%s is %s (%s), want %s (%s)", id, j.Status, j.Reason, status, reason)
		}
		return j
	}
	b.Fatalf("the verdict has no obligation %s", id)
	return record.Judgement{}
}

func (b *bench) wantClimbs(id string, reasons ...string) {
	b.Helper()
	var got []string
	for _, climb := range b.Run().Oracles[id].Climbs {
		got = append(got, climb.Reason)
	}
	if strings.Join(got, "; ") != strings.Join(reasons, "; ") {
		b.Errorf("%s climbed for %q, want %q", id, got, reasons)
	}
}

func contents(t testing.TB, blobs record.Blobs, blob record.Blob) string {
	t.Helper()
	r, err := blobs.Open(blob)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	data, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// goChecker wraps statements that see the input `total` as text, and call report.
func goChecker(body string) string {
	return `package main

import "os"

func report(value string, holds bool) {
	os.Stdout.WriteString("{\"measurements\": [{\"name\": \"total\", \"value\": " + value + ", \"holds\": " + map[bool]string{true: "true", false: "false"}[holds] + "}]}")
}

func main() {
	data, _ := os.ReadFile("total")
	total := string(data)
	_ = total
	` + body + "\n}\n"
}

// supply gives an obligation a checker that reads one path as `total`.
func supply(c record.Claim, id, language, path, source string) record.Claim {
	c.Obligations = append(c.Obligations, record.Obligation{Obligation: config.Obligation{
		ID: id, Checker: &config.Checker{Language: language, Source: source, Inputs: map[string]string{"total": path}},
	}})
	return c
}
