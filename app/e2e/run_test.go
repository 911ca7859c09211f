// Package e2e_test uses the built programs as their users do.
package e2e_test

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"certus/engine/change/changetest"
	"certus/engine/enginetest"
	"certus/engine/record"
	"certus/sandbox/libvirt"
	"certus/sandbox/lifecycle"
	"certus/sandbox/sandboxtest"
)

// invocation is one use of the certus program.
type invocation struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func invoke(t testing.TB, data string, args ...string) *invocation {
	t.Helper()
	c := &invocation{Cmd: exec.CommandContext(t.Context(), enginetest.Program(t), args...)}
	c.Env = append(os.Environ(), "CERTUS_DATA="+data, "CERTUS_CACHE="+sandboxtest.Cache(t))
	c.Stdout, c.Stderr = &c.stdout, &c.stderr
	return c
}

func (c *invocation) wantExit(t testing.TB, code int) {
	t.Helper()
	if c.Process == nil {
		_ = c.Start()
	}
	if err := c.Wait(); c.ProcessState == nil || c.ProcessState.ExitCode() != code {
		t.Fatalf("%v: %v, want exit code %d\n%s%s", c.Args[1:], err, code, &c.stderr, &c.stdout)
	}
}

func (c *invocation) verdict(t *testing.T) (v record.Verdict) {
	t.Helper()
	if err := json.Unmarshal(c.stdout.Bytes(), &v); err != nil {
		t.Fatalf("%v in %s", err, &c.stdout)
	}
	return v
}

func wantNoGuests(t testing.TB, live string) {
	t.Helper()
	disks, _ := filepath.Glob(live + "/guests/*")
	if guests := sandboxtest.Guests(live); len(guests)+len(disks) > 0 {
		t.Errorf("left processes %v and disks %v", guests, disks)
	}
}

func shopRepo(t testing.TB) string {
	return enginetest.Example(t, "shop", filepath.Join(t.TempDir(), "shop"))
}

func proveShop(t *testing.T, data, repo, branch string) *invocation {
	sandboxtest.Options(t)
	return invoke(t, data, "run", "--repo", repo, "--base", "main", "--head", branch, "--allow-emulation", "--json")
}

func TestTheShopExample(t *testing.T) {
	repo, data := shopRepo(t), t.TempDir()

	t.Run("two runs at once build one world", func(t *testing.T) {
		runs := []*invocation{proveShop(t, data, repo, "verified"), proveShop(t, data, repo, "blocked")}
		if err := runs[1].Start(); err != nil {
			t.Fatal(err)
		}
		runs[0].wantExit(t, 0)
		runs[1].wantExit(t, 4)
		if n := strings.Count(runs[0].stderr.String()+runs[1].stderr.String(), "building the world"); n != 1 {
			t.Errorf("the world was built %d times", n)
		}
		if v := runs[0].verdict(t); v.Status != record.Verified || !v.Gate.Pass || v.EvidenceRoot == nil || v.Timings.GuestMS == 0 {
			t.Errorf("verified: %+v", v)
		}
		v := runs[1].verdict(t)
		if f := v.BootFailure; f.Side != lifecycle.Head || f.Reason != lifecycle.CrashLoop || v.BrokeBoot == "" ||
			!strings.Contains(f.Processes[0].Stderr, "No module named 'discounts'") {
			t.Errorf("blocked: %+v", *f)
		}

		if m := runs[0].verdict(t).Mutants; len(m.Shown()) == 0 || len(m.With(record.MutantCaught)) == 0 {
			t.Errorf("the claim should catch some mutants, and miss the boundary: %+v", m)
		}

		verified := runs[0].verdict(t).Run
		invoke(t, data, "verify", verified).wantExit(t, 0)
		again := invoke(t, data, "reexecute", verified, "--allow-emulation", "--json")
		if again.wantExit(t, 0); !strings.Contains(again.stdout.String(), `"drift": []`) {
			t.Errorf("reexecute printed %s", &again.stdout)
		}
	})

	target := changetest.At(t, repo)
	target.Git("checkout", "-q", "-b", "quick")
	target.Commit(changetest.Files{".certus/policy.yaml": enginetest.NoMutants})
	target.Git("checkout", "-q", "main")
	for _, c := range []struct {
		branch string
		code   int
		status record.Status
		reason string
	}{
		{"debt", 0, record.VerifiedWithDebt, "browser"},
		{"failed", 2, record.Failed, "160"},
		{"vacuous", 3, record.Inconclusive, "plan does not exercise the change"},
		{"flaky", 3, record.Inconclusive, "determinism 2/3"},
	} {
		t.Run(c.branch, func(t *testing.T) {
			run := proveShop(t, data, repo, c.branch)
			run.Args[slices.Index(run.Args, "main")] = "quick"
			run.wantExit(t, c.code)
			if v := run.verdict(t); v.Status != c.status || !slices.ContainsFunc(v.Obligations, func(o record.Judgement) bool {
				return strings.Contains(o.Reason, c.reason)
			}) {
				t.Errorf("want %s and %q in %s", c.status, c.reason, &run.stdout)
			}
		})
	}

	t.Run("the Action takes a shallow clone to a summary and annotations", func(t *testing.T) { actionOnTheShop(t, repo) })

	for name, signal := range map[string]syscall.Signal{"Ctrl-C": syscall.SIGINT, "a crash": syscall.SIGQUIT} {
		t.Run(name+" exits 1 and leaves nothing", func(t *testing.T) {
			run := proveShop(t, data, repo, "verified")
			run.Stderr = nil
			progress, err := run.StderrPipe()
			if err := cmp.Or(err, run.Start()); err != nil {
				t.Fatal(err)
			}
			for lines := bufio.NewScanner(progress); lines.Scan() && !strings.HasSuffix(lines.Text(), "ready"); {
			}
			live := sandboxtest.LiveDir(run.Process.Pid)
			if len(sandboxtest.Guests(live)) < 2 {
				t.Fatal("the twins are not running")
			}
			_ = run.Process.Signal(signal)
			_, _ = io.Copy(io.Discard, progress)
			run.wantExit(t, 1)
			if signal != syscall.SIGINT {
				invoke(t, data, "gc", "--max-size", "1TiB").wantExit(t, 0)
			}
			wantNoGuests(t, live)
		})
	}
}

func TestTheIsolationFloor(t *testing.T) {
	run := invoke(t, t.TempDir(), "run", "--repo", shopRepo(t), "--base", "main", "--head", "verified", "--json")
	if libvirt.CheckKVM() == nil {
		sandboxtest.Options(t)
		run.wantExit(t, 0)
		if v := run.verdict(t); *v.Isolation != lifecycle.KVM {
			t.Errorf("ran under %s", *v.Isolation)
		}
		return
	}
	run.wantExit(t, 4)
	if v := run.verdict(t); v.BootFailure.Reason != lifecycle.IsolationUnavailable || v.Isolation != nil || v.EvidenceRoot != nil {
		t.Errorf("got %s", &run.stdout)
	}
}

func TestBadInputNamesItsCause(t *testing.T) {
	shop, plain, badPolicy := shopRepo(t), t.TempDir(), changetest.New(t)
	badPolicy.Commit(changetest.Files{".certus/env.yaml": "image: {debian: bookworm}", ".certus/policy.yaml": "\nrepeets: 2"})
	noMain := changetest.New(t)
	noMain.Commit(nil)
	noMain.Git("branch", "-m", "trunk")
	for want, args := range map[string][]string{
		"no-such-branch":        {"--repo", shop, "--base", "no-such-branch"},
		"not a git repository":  {"--repo", plain, "--base", "main"},
		".certus/policy.yaml:2": {"--repo", badPolicy.Dir, "--base", "main"},
		"--base":                {"--repo", noMain.Dir},
		"UNSET_KEY":             {"--repo", shop, "--base", "main", "--secret", "UNSET_KEY"},
		"from 1 to 100":         {"--repo", shop, "--base", "main", "--slowdown", "101"},
	} {
		run := invoke(t, t.TempDir(), append([]string{"run"}, args...)...)
		if run.wantExit(t, 1); !strings.Contains(run.stderr.String(), want) {
			t.Errorf("%v: want %q in %q", args, want, &run.stderr)
		}
	}
}
