//go:build long

package engine_test

import (
	"io"
	"log"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"certus/engine"
	"certus/engine/enginetest"
	"certus/engine/findings/twindiff"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
	"certus/sandbox/sandboxtest"
)

// serveMongoImage serves an image with a shell and a real /usr/bin/mongod, and returns its reference.
func serveMongoImage(t *testing.T) string {
	mongod := sandboxtest.Mongod(t)
	server := files{}
	for path, content := range withLibraries(mongod) {
		server[strings.Replace(filepath.Clean(path), filepath.Dir(filepath.Dir(mongod)), "/usr", 1)] = content
	}
	host := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(host.Close)
	reference := host.Listener.Addr().String() + "/mongo:7.0"
	must(0, remote.Write(must(name.ParseReference(reference)), must(mutate.AppendLayers(empty.Image, layer(withLibraries("/bin/sh")), layer(server)))))
	return reference
}

func TestMongoDB(t *testing.T) {
	options := enginetest.Options(t)
	options.Sandbox.Egress.Private = []string{"127.0.0.1"}
	e := must(engine.New(options))
	s := scenario{
		// The second server is setup's, which borrows it to spare a download.
		env: `image: {debian: bookworm}
resources: {memory: 1536MiB}
setup: {run: "mkdir -p -m 700 ~/.local && mkdir ~/.local/bin && ln -s /var/lib/certus/db.image/root/usr/bin/mongod ~/.local/bin"}
datastores:
  db: {kind: mongodb, image: "` + serveMongoImage(t) + `", seed: "seed[1].json"}
  own: {kind: mongodb}
env:
  URL: ${datastores.own.url}
`,
		policy: "repeats: 2\n",
		base:   files{"seed[1].json": `{"notes": [{"_id": 1, "tags": {"seen": 0}}, {"_id": 2}]}`},
		claim: `claim: Documents are read without the application
plan:
  - {id: read, exec: {run: "cat greeting.txt; echo $URL >&2; grep -q -w avx /proc/cpuinfo"}}
  - id: add
    sql:
      datastore: db
      query: '{"update": "notes", "updates": [{"q": {"text": "$1"}, "u": {"$currentDate": {"at": true}}, "upsert": true}]}'
      args: ["${read.stdout}"]
  - {id: edit, sql: {datastore: db, query: '{"update": "notes", "updates": [{"q": {"_id": 1}, "u": {"$inc": {"tags.seen": 1}}}]}'}}
  - {id: drop, sql: {datastore: db, query: '{"delete": "notes", "deletes": [{"q": {"_id": 2}, "limit": 1}]}'}}
  - {id: found, sql: {datastore: db, query: '{"find": "notes", "filter": {"_id": "$1"}}', args: ["${add.changes.db.notes.inserted[0]._id}"]}}
  - {id: dice, sql: {datastore: own, query: '{"aggregate": 1, "pipeline": [{"$documents": [{"r": {"$rand": {}}}]}], "cursor": {}}'}}
obligations:
  - {id: new, expect: [{observe: "found.rows[0].text", equals: new}]}
  - id: documents
    expect:
      - {observe: read.exit_code, equals: 0}
      - {observe: read.stderr, equals: "mongodb://127.0.0.1:27018/app\n"}
      - {observe: 'add.changes.db.notes.inserted[0].at["$date"]', matches: '^2\d{3}-'}
      - {observe: edit.changes.db.notes.updated, equals: [{before: {_id: 1, tags: {seen: 0}}, after: {_id: 1, tags: {seen: 1}}}]}
      - {observe: drop.changes.db.notes, equals: {inserted: [], updated: [], deleted: [{_id: 2}]}}
      - {observe: dice.count, equals: 1}
`}
	r := s.prove(t, e, record.Verified)
	if trial := r.Run.Trials[0]; trial.Base.Steps["dice"].Observation.SQL.Rows == trial.Head.Steps["dice"].Observation.SQL.Rows {
		t.Error("both twins drew the same $rand")
	}
	var differences string
	for _, f := range r.Verdict.Findings {
		if f.Rule == twindiff.Rule {
			differences += f.Message + "\n"
		}
	}
	t.Log(differences)
	wantText(t, "the twin diff", differences, "add.changes.db.notes.inserted[0].text")
	if strings.Contains(differences, "$oid") || strings.Contains(differences, "$date") {
		t.Errorf("IDs and times are no difference: %s", differences)
	}

	t.Run("no server", func(t *testing.T) {
		s := scenario{env: "image: {debian: bookworm}\nsetup: {run: 'true'}\ndatastores: {db: {kind: mongodb}}\n"}
		f := s.prove(t, e, record.Blocked).Verdict.BootFailure
		if f.Reason != lifecycle.DatastoreFailed || f.Line != 3 {
			t.Errorf("got %+v", *f)
		}
		wantText(t, "the remedy", f.Remedy, "image: mongo:8.0")
	})
}
