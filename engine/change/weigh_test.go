package change_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"certus/engine/change"
	"certus/engine/change/changetest"
)

// cappedRepo names the repository that a capped copy of this test is to compare.
const cappedRepo = "CERTUS_TEST_CAPPED"

func TestDenseFilesAreRefusedOrTakenCheaply(t *testing.T) {
	if dir := os.Getenv(cappedRepo); dir != "" {
		describeLastCommit(t, changetest.At(t, dir).Open())
		return
	}
	letters, array := strings.Repeat("a\n", 20<<20), "x=["+strings.Repeat("1,", 1<<20-10)+"]\n"
	many := files{}
	for i := range 20 {
		many[fmt.Sprint(i, ".py")] = strings.Repeat("a\n", 400_000)
	}
	for name, c := range map[string]struct {
		head files
		want string
	}{
		"short lines of source":               {files{"a.py": letters}, `"a.py" is too large: it has 20971520 lines`},
		"short lines of data":                 {files{"a.txt": letters, "b.py": "b\n"}, "a.txt: binary true\nb.py: binary false\n1 nodes"},
		"long arrays":                         {files{"a.js": array, "b.js": array + "b", "c.ts": array + "c", "d.py": array + "d"}, "7 nodes"},
		"text that is read over and over":     {files{"a.js": strings.Repeat("<a (/[`", 30_000)}, "1 nodes"},
		"text that the parser never finishes": {files{"a.ts": strings.Repeat("a<b,", 30_000)}, "1 nodes"},
		"many files":                          {many, "have over 16000000 tokens"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := changetest.New(t)
			r.Commit(nil)
			r.Commit(c.head)
			// Git inherits the caps. Processor time, unlike the clock, is the same on a busy machine.
			capped := exec.Command("prlimit", "--data=536870912", "--cpu=10", os.Args[0], "-test.run=^TestDenseFilesAreRefusedOrTakenCheaply$")
			capped.Env = append(os.Environ(), cappedRepo+"="+r.Dir, "GOMAXPROCS=2")
			if out, err := capped.CombinedOutput(); err != nil || !strings.Contains(string(out), c.want) {
				t.Errorf("%v: %.500s\nwant %s", err, out, c.want)
			}
		})
	}
}

func describeLastCommit(t *testing.T, repo *change.Repo) {
	tree := func(revision string) *change.Tree {
		return must(repo.Tree(t.Context(), must(repo.Resolve(t.Context(), revision))))
	}
	diff, err := change.Compare(t.Context(), tree("HEAD^"), tree("HEAD"), change.Options{})
	if errors.Is(err, change.ErrTooLarge) {
		fmt.Println(err)
		return
	}
	for _, f := range must(diff, err).Files {
		fmt.Printf("%s: binary %t\n", f.Path, f.Binary)
	}
	diff.MarkNodes(t.Context())
	fmt.Println(len(diff.Nodes), "nodes")
}
