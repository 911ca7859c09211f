//go:build long

package engine_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"certus/config"
	"certus/engine"
	"certus/engine/enginetest"
	"certus/engine/record"
	"certus/sandbox/sandboxtest"
)

// The cases have the example's pom.xml, and share what Maven fetches for it.
func TestJavaCases(t *testing.T) {
	example := filepath.Join(sandboxtest.Root(t), "examples/parking/main")
	t.Setenv("EXAMPLE", example)
	cache := sandboxtest.Installed(t, `cp -R "$EXAMPLE/." . && mvn -B -q -Dmaven.repo.local="$PWD/fetched" test`, "parking")
	for _, name := range must(filepath.Glob("testdata/cases/java/*.txtar")) {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			pr := parsePullRequest(string(must(os.ReadFile(name))))
			all := files{
				"base/pom.xml":           string(must(os.ReadFile(example + "/pom.xml"))),
				"base/" + config.EnvPath: "image: {debian: trixie}\ntests: maven\n", "base/" + config.PolicyPath: "repeats: 1\n",
			}
			maps.Copy(all, pr.files)
			pr.files = all
			pr.prove(t, enginetest.OnHost(t, "XDG_CACHE_HOME="+cache, "MAVEN_OPTS=-Dmaven.repo.local="+cache+"/fetched"))
		})
	}
}

func TestTheJavaExample(t *testing.T) {
	e, dir := enginetest.Engine(t), enginetest.Example(t, "parking", filepath.Join(t.TempDir(), "parking"))
	for branch, want := range map[string]record.Status{"fix": record.Verified, "reverted": record.Failed} {
		t.Run(branch, func(t *testing.T) {
			r := expect(t, enginetest.Prove(t, e, engine.Request{Dir: dir, Head: branch, PolicyDefaults: []byte("repeats: 1\n")}), want)
			wantText(t, "the verdict", string(must(json.Marshal(r.Verdict))), "parking.CapTest.aDayCostsTwenty")
			t.Logf("in %d trials: %s", len(r.Run.Trials), r.Verdict.Headline)
		})
	}
}
