package cli

import (
	"testing"

	"certus/config"
	"certus/engine/change/changetest"
)

const backtestEnv = "image: {debian: bookworm, packages: [python3]}\ntests: pytest\n"

func TestBacktestWithoutARun(t *testing.T) {
	t.Setenv("CERTUS_DATA", t.TempDir())
	t.Setenv("CERTUS_CACHE", t.TempDir())
	repo := changetest.New(t)
	repo.Commit(changetest.Files{"a.py": ""})
	repo.Commit(changetest.Files{"README.md": "Hello"})
	run := func(code int, text string, args ...string) {
		t.Helper()
		setupRun(t, code, text, append([]string{"backtest", "--repo", repo.Dir}, args...)...)
	}
	run(1, "at least 1", "--last", "0")
	run(1, "not both", "--last", "1", "HEAD")
	run(1, `unknown revision "nowhere"`, "HEAD", "nowhere")
	run(1, "run `certus init`, or pass --env")
	repo.Write(changetest.Files{config.EnvPath: "imag: {}"})
	run(1, `did you mean "image"`)
	repo.Write(changetest.Files{config.EnvPath: backtestEnv})
	run(0, "2 commits: 2 SKIPPED")
	run(0, "1 commit: 1 SKIPPED", "--last", "1")
	run(0, "it has no parent", "HEAD~")
}
