package languages

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"certus/config"
	"certus/engine/lang"
)

// twinsInTurn runs pytest on fresh files at one path, and gives each run the memos of those before.
type twinsInTurn struct {
	*testing.T
	toolchain
	root  string
	memos map[string][]byte
}

// run returns pytest's output, which names each file of the workspace that was compiled.
func (tw twinsInTurn) run(command string, files map[string]string) string {
	tw.Helper()
	check := func(err error) { noError(tw.T, err) }
	work, scratch := filepath.Join(tw.root, "work"), filepath.Join(tw.root, "scratch")
	for _, dir := range []string{work, scratch} {
		check(os.RemoveAll(dir))
		check(os.Mkdir(dir, 0o700))
	}
	inv := lang.Invoke(Runner(config.Pytest), config.TestsStep{Suite: config.Suite{Run: "python3 -m pytest -s " + command}}, scratch)
	files["conftest.py"] = `import os, sys
sys.addaudithook(lambda event, args: event == "compile" and print("compiled", os.path.basename(str(args[1]))))`
	for name, text := range files {
		inv.Files[filepath.Join(work, name)] = []byte(text)
	}
	for name, memo := range tw.memos {
		inv.Files[strings.Replace(name, lang.MemoMade, lang.MemoGiven, 1)] = memo
	}
	for name, text := range inv.Files {
		check(os.WriteFile(name, text, 0o600))
	}
	cmd := exec.CommandContext(tw.Context(), "/bin/sh", "-c", inv.Run)
	cmd.Dir, cmd.Env = work, append(os.Environ(), "PATH="+tw.bin+":"+os.Getenv("PATH"))
	out, _ := cmd.CombinedOutput()
	made, err := filepath.Glob(filepath.Join(scratch, lang.MemoMade+"*"))
	check(err)
	for _, name := range made {
		tw.memos[name], err = os.ReadFile(name)
		check(err)
	}
	return string(out)
}

func TestAMemoStandsOnlyForTheSameTextCompiledAlike(t *testing.T) {
	t.Parallel()
	t.Run("Debian's", func(t *testing.T) { checkMemo(t, toolchain{bin: "/usr/bin"}) })
	t.Run("newest", func(t *testing.T) { checkMemo(t, newestPytest(t)) })
}

func checkMemo(t *testing.T, tc toolchain) {
	const test = "import lib\ndef test_a(): assert lib.N == 1\n"
	tw := twinsInTurn{t, tc, t.TempDir(), map[string][]byte{}}
	tw.memos[filepath.Join(tw.root, "scratch", lang.MemoMade+"cut-short")] = []byte("{")
	for _, c := range []struct{ name, flags, lib, want, unwanted string }{
		{"at first", "", "N = 1; E = '\\d'", "compiled lib.py", "failed"},
		{"the same text", "", "N = 1; E = '\\d'", "1 passed", "compiled lib.py"},
		{"the same test", "", "N = 1; E = '\\d'", "1 passed", "compiled test_a.py"},
		{"another text of that size", "", "N = 2; E = '\\d'", "assert 2 == 1", "passed"},
		{"fatal warnings", "-W error", "N = 1; E = '\\d'", "invalid escape sequence", "passed"},
		{"plain assertions", "--assert=plain", "N = 2; E = '\\d'", "1 failed", "assert 2 == 1"},
		{"bad syntax", "--tb=native", "N =", "SyntaxError", "in source_to_code"},
	} {
		if out := tw.run(c.flags, map[string]string{"lib.py": c.lib, "test_a.py": test}); !strings.Contains(out, c.want) || strings.Contains(out, c.unwanted) {
			t.Errorf("%s: want %q and not %q in\n%s", c.name, c.want, c.unwanted, out)
		}
	}
}
