package engine_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"certus/engine"
	"certus/engine/change/changetest"
	"certus/engine/enginetest"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

// starts counts how often a run's HEAD twins started a process.
func starts(run *record.Run, process string) (n int) {
	for _, e := range run.Entries {
		if e.Side == lifecycle.Head && e.Process != nil && e.Process.Name == process && e.Process.Health == lifecycle.Started {
			n++
		}
	}
	return n
}

// Each line that the plan prints would be the same in every repeat if the repeats shared its cause.
func TestRepeatsOfABuiltSideAreIndependent(t *testing.T) {
	e := enginetest.Engine(t)
	r := scenario{
		policy: "repeats: 3\n",
		env: python + `build: ["cat greeting.txt >built"]
services:
  migrate: {run: "echo row >>table", ready: {exits: true}}
  racer: {run: "head -c 8 /dev/urandom | od -An -tx8 >race", depends_on: [migrate], ready: {exits: true}}
  api:
    run: python3 -Suc 'import os, time; open("seeds", "w").write("%d\n%s\n" % (hash("a"), os.urandom(8).hex())); print("up"); time.sleep(999)'
    depends_on: [migrate]
    ready: {log: ^up$}
`,
		claim: `claim: The greeting is new
plan: [{id: read, exec: {run: "cat built table"}}, {id: draw, exec: {run: cat seeds race}}]
obligations: [{id: new, expect: [{observe: read.stdout, equals: "newrow\n"}]}]
`,
	}.prove(t, e, record.Verified)
	for process, want := range map[string]int{"build": 1, "migrate": 1, "racer": 3, "api": 3} {
		if got := starts(r.Run, process); got != want {
			t.Errorf("%s was started %d times, want %d", process, got, want)
		}
	}
	var draws []string
	for _, trial := range r.Run.Trials {
		draws = append(draws, strings.Fields(artifact(t, e, r, trial.Head.Steps["draw"].Observation.Exec.Stdout))...)
		if trial.Head.Provisioning.Origin != lifecycle.BuiltSide || !slices.Contains(trial.Head.Coverage.Read, "greeting.txt") {
			t.Errorf("trial %d: origin %q, read %q", trial.Number, trial.Head.Provisioning.Origin, trial.Head.Coverage.Read)
		}
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(draws))); len(distinct) != 9 {
		t.Errorf("the repeats drew %q", draws)
	}
	wantNothingLeft(t)
}

func TestLaterTwinsCompileOnlyWhatIsProbed(t *testing.T) {
	const test = `import os, sys
compiled = []
sys.addaudithook(lambda event, args: event == "compile" and compiled.append(os.path.basename(str(args[1]))))
import changed, unchanged
def test_new():
    print("compiled:%s seed:%d" % (",".join(sorted({"changed.py", "unchanged.py"} & {*compiled})), hash("a")))
    assert changed.answer() == unchanged.ANSWER
`
	e := enginetest.Engine(t)
	repo := changetest.New(t)
	tree := files{".certus/env.yaml": python + "tests: {runner: pytest, run: python3 -m pytest -s}\n", "test_old.py": "def test_old(): pass\n",
		"unchanged.py": "ANSWER = 2\n", "changed.py": "def answer():\n    return 1\n"}
	base := repo.Commit(tree)
	tree["changed.py"], tree["test_new.py"] = "def answer():\n    return 2\n", test
	r := expect(t, enginetest.Prove(t, e, engine.Request{Dir: repo.Dir, Target: base, Head: repo.Commit(tree)}), record.Verified)
	seeds := map[string]bool{}
	for i, want := range []string{"changed.py,unchanged.py", "changed.py", "changed.py"} {
		head := r.Run.Trials[i].Head
		printed := regexp.MustCompile(`compiled:(\S*) seed:(\S+)`).FindStringSubmatch(artifact(t, e, r, head.Steps["tests"].Observation.Tests.Stdout))
		if printed == nil || printed[1] != want || len(head.Coverage.Ran) != 1 {
			t.Fatalf("repeat %d printed %q and ran %v, and should compile %s", i+1, printed, head.Coverage.Ran, want)
		}
		if seeds[printed[2]] = true; head.Provisioning.Origin != lifecycle.BuiltSide {
			t.Errorf("repeat %d is a fork of %q", i+1, head.Provisioning.Origin)
		}
	}
	if len(seeds) != 3 {
		t.Errorf("the repeats' hash seeds are %v", seeds)
	}
}
