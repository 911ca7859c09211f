package coverage

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"certus/config"
	"certus/engine/change"
	"certus/engine/change/changetest"
	"certus/engine/lang/probe"
	"certus/engine/record"
)

type files = changetest.Files

// twin does with a kit what the harness does, in temporary folders of this machine.
type twin struct {
	t    *testing.T
	repo *changetest.Repo
	diff *change.Diff
	env  *config.Env
	at   probe.Layout
	kit  Meter
	vars map[string]string
}

func newTwin(t *testing.T, base, head files, suites ...config.Suite) *twin {
	t.Helper()
	repo := changetest.New(t)
	isTest := func(name string) bool { return strings.Contains(name, "test") || strings.Contains(name, ".config.") }
	w := &twin{t: t, repo: repo, env: &config.Env{Tests: suites}, at: probe.Layout{Root: t.TempDir(), Work: repo.Dir, Scratch: t.TempDir()}}
	w.diff = repo.Compare(repo.Commit(base), repo.Commit(head), change.Options{IsTest: isTest})
	w.kit = NewMeter(w.diff, w.env, w.at)
	w.vars = map[string]string{}
	for _, v := range os.Environ() {
		name, value, _ := strings.Cut(v, "=")
		w.vars[name] = value
	}
	delete(w.vars, "GOFLAGS")
	for name, content := range w.kit.Files {
		w.check(errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), writeProgram(name, content)))
	}
	w.prepare()
	return w
}

// writeProgram writes in a child, or a parallel test's fork could hold the file open and make it busy.
func writeProgram(name string, content []byte) error {
	cmd := exec.Command("sh", "-c", `cat >"$0" && chmod 755 "$0"`, name)
	cmd.Stdin = strings.NewReader(string(content))
	return cmd.Run()
}

func (w *twin) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// prepare also forgets what has run so far.
func (w *twin) prepare() {
	w.t.Helper()
	w.run("HOME=" + w.at.Root + " " + w.kit.Prepare)
}

func (w *twin) command(script string, vars map[string]string) *exec.Cmd {
	cmd := exec.CommandContext(w.t.Context(), "sh", "-c", script)
	cmd.Dir = w.at.Work
	for name, value := range vars {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

func (w *twin) run(script string) string {
	w.t.Helper()
	out, err := w.command(script, w.kit.Environ(w.vars)).CombinedOutput()
	if err != nil {
		w.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// runAlike runs a script with the kit and without, and wants no difference.
func (w *twin) runAlike(script string) {
	w.t.Helper()
	with, errWith := w.command(script, w.kit.Environ(w.vars)).CombinedOutput()
	without, errWithout := w.command(script, w.vars).CombinedOutput()
	if string(with) != string(without) || fmt.Sprint(errWith) != fmt.Sprint(errWithout) {
		w.t.Errorf("%s\nwith the kit: %v\n%s\nwithout: %v\n%s", script, errWith, with, errWithout, without)
	}
}

// killWhenReady sends SIGKILL to a server as soon as it prints a line.
func (w *twin) killWhenReady(server string) {
	w.t.Helper()
	cmd := w.command("exec "+server, w.kit.Environ(w.vars))
	out, err := cmd.StdoutPipe()
	w.check(errors.Join(err, cmd.Start()))
	_, err = bufio.NewReader(out).ReadString('\n')
	w.check(errors.Join(err, cmd.Process.Kill()))
	if err := cmd.Wait(); err == nil {
		w.t.Fatal("the server ended by itself")
	}
}

func (w *twin) coverage() record.Coverage {
	w.t.Helper()
	collected := map[string][]byte{}
	for _, glob := range w.kit.Collect {
		names, err := doublestar.FilepathGlob(glob, doublestar.WithFilesOnly())
		w.check(err)
		for _, name := range names {
			collected[name], err = os.ReadFile(name)
			w.check(err)
		}
	}
	return w.kit.Read(collected)
}

var missMark = regexp.MustCompile(`\bMISS\b`)

// wantMarked wants every node run, but for one for each MISS on the node's first line.
func (w *twin) wantMarked() {
	w.t.Helper()
	coverage := w.coverage()
	if len(coverage.Ran) == 0 || len(coverage.Unmeasured) > 0 {
		w.t.Fatalf("ran %v; unmeasured %v", coverage.Ran, coverage.Unmeasured)
	}
	for _, s := range w.diff.Sources {
		missed := map[int]int{}
		for i := range s.Sites {
			if !slices.Contains(coverage.Ran, s.FirstNode+i) {
				missed[w.diff.Nodes[s.FirstNode+i].First]++
			}
		}
		for i, line := range strings.Split(string(s.Text), "\n") {
			if want := len(missMark.FindAllString(line, -1)); missed[i+1] != want {
				w.t.Errorf("%s:%d: %d nodes did not run, want %d: %s", s.Path, i+1, missed[i+1], want, line)
			}
		}
	}
}

func (w *twin) wantNothingRan() {
	w.t.Helper()
	if ran := w.coverage().Ran; len(ran) > 0 {
		w.t.Errorf("credited %v", w.diff.Nodes[ran[0]])
	}
}

func fixture(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
