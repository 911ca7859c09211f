//go:build long

package engine_test

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"certus/engine"
	"certus/engine/enginetest"
	"certus/engine/record"
)

func TestTheRustExample(t *testing.T) {
	e, dir := enginetest.Engine(t), enginetest.Example(t, "fines", filepath.Join(t.TempDir(), "fines"))
	for _, c := range []struct {
		branch string
		want   record.Status
	}{{"fix", record.Verified}, {"reverted", record.Failed}} {
		t.Run(c.branch, func(t *testing.T) {
			req := engine.Request{Dir: dir, Head: c.branch, PolicyDefaults: []byte("repeats: 1\n")}
			r := expect(t, enginetest.Prove(t, e, req), c.want)
			wantText(t, "the verdict", string(must(json.Marshal(r.Verdict))), "src/lib.rs::tests::the_cap")
			t.Logf("%s, in %d trials: %s", c.branch, len(r.Run.Trials), r.Verdict.Headline)
		})
	}
}
