package tests_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"certus/config"
	"certus/engine/change"
	"certus/engine/change/changetest"
	"certus/engine/lang"
	"certus/engine/lang/languages"
	"certus/engine/oracle/tests"
	"certus/engine/plan"
	"certus/engine/plan/suite"
	"certus/engine/record"
)

// These tests do what the harness does, in temporary folders in place of
// guests. The runners are real, and all the code that they run is written here.

type files = changetest.Files

type memory map[string][]byte

func (m memory) put(data []byte) record.Blob {
	sum := fmt.Sprintf("%x", sha256.Sum256(data))
	m[sum] = data
	return record.Blob{SHA256: sum, Size: int64(len(data))}
}

func (m memory) Open(b record.Blob) (io.ReadCloser, error) {
	data, ok := m[b.SHA256]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return io.NopCloser(bytes.NewReader(data)), nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// jsRunners installs Jest and Vitest once, and returns their node_modules.
var jsRunners = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(must(os.UserCacheDir()), "certus-test", "js-runners")
	modules := filepath.Join(dir, "node_modules")
	if _, err := os.Stat(filepath.Join(modules, ".package-lock.json")); err == nil {
		return modules, nil
	}
	if out, err := exec.Command("npm", "install", "--prefix", dir, "--no-audit", "--no-fund", "jest@29.7.0", "vitest@2.1.9").CombinedOutput(); err != nil {
		return "", fmt.Errorf("installing Jest and Vitest: %w\n%s", err, out)
	}
	return modules, nil
})

// scenario is a change, and how its obligations must read.
type scenario struct {
	name string
	// suite is the YAML under `tests`, if not the group's.
	suite string
	// base goes over the group's files, and head over that.
	base, head files
	// guards is the policy's; the default is claims.
	guards string
	// want gives, by obligation, "BASE's reading | HEAD's". A … stands for any text.
	want     map[string]string
	findings []string
}

func play(t *testing.T, suiteYAML string, common files, scenarios []scenario) {
	t.Parallel()
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			if s.suite == "" {
				s.suite = suiteYAML
			}
			s.play(t, common)
		})
	}
}

func (s scenario) play(t *testing.T, common files) {
	env := must(config.ParseEnv("env.yaml", []byte("image: {debian: trixie}\ntests: "+s.suite)))
	repo := changetest.New(t)
	repo.Write(common)
	diff := repo.Compare(repo.Commit(s.base), repo.Commit(s.head), change.Options{IsTest: suite.IsTest(env)})
	policy := config.DefaultPolicy()
	if policy.Guards = s.guards; s.guards == "" {
		policy.Guards = "claims"
	}
	claims, _, err := plan.Compile(t.Context(), plan.Input{Diff: diff, Env: env, Policy: policy})
	if err != nil {
		t.Fatal(err)
	}
	run, blobs, read := &record.Run{Change: diff.Change, Claims: claims}, memory{}, 0
	for _, c := range claims {
		if !slices.ContainsFunc(c.Obligations, func(ob record.Obligation) bool { return s.want[ob.ID] != "" }) {
			continue
		}
		trial := &record.Trial{Fork: record.Fork{Claim: c.ID}, Base: drive(t, c, diff.Base, diff.Head, blobs), Head: drive(t, c, diff.Head, diff.Head, blobs)}
		run.Trials = append(run.Trials, trial)
		for _, ob := range c.Obligations {
			if want, ok := s.want[ob.ID]; ok {
				read++
				base, head := tests.Read(ob, trial, blobs)
				if got := spell(base) + " | " + spell(head); !fits(want, got) {
					out := trial.Head.Steps[c.Plan[0].ID].Observation.Tests
					t.Errorf("%s\n got: %s\nwant: %s\nHEAD printed:\n%s%s", ob.ID, got, want, blobs[out.Stdout.SHA256], blobs[out.Stderr.SHA256])
				}
			}
		}
	}
	if read != len(s.want) {
		t.Errorf("%d of the %d obligations were planned", read, len(s.want))
	}
	var findings []string
	for _, f := range tests.Findings(run, blobs) {
		findings = append(findings, f.Rule+" "+f.Path+" "+f.Message)
	}
	if s.findings != nil && !slices.EqualFunc(s.findings, findings, fits) {
		t.Errorf("findings\n got: %q\nwant: %q", findings, s.findings)
	}
}

func spell(r record.Reading) string {
	return strings.Join(strings.Fields(fmt.Sprint(r.Outcome, " ", r.Grade, " ", strings.Join(r.Cases, ", "), r.Reason)), " ")
}

func fits(want, got string) bool {
	first, rest, open := strings.Cut(want, "…")
	got, ok := strings.CutPrefix(got, first)
	for i := 0; ok && open && i <= len(got); i++ {
		if fits(rest, got[i:]) {
			return true
		}
	}
	return ok && !open && got == ""
}

// drive runs a claim's plan on a checkout of tree, under the claim's overlay.
func drive(t *testing.T, c record.Claim, tree, head *change.Tree, blobs memory) record.Twin {
	work := filepath.Join(t.TempDir(), "work")
	write := func(name string, data []byte) {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, data, 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range slices.Concat(tree.Paths(), c.Overlay) {
		from := tree
		if slices.Contains(c.Overlay, name) {
			from = head
		}
		if from.Has(name) {
			write(filepath.Join(work, name), must(from.Read(name)))
		}
	}
	twin := record.Twin{Steps: map[string]record.Entry{}}
	for _, step := range c.Plan {
		if runner := step.Tests.Suite.Runner; runner == config.Jest || runner == config.Vitest {
			if err := os.Symlink(must(jsRunners()), filepath.Join(work, "node_modules")); err != nil {
				t.Fatal(err)
			}
		}
		inv := lang.Invoke(languages.Runner(step.Tests.Suite.Runner), *step.Tests, filepath.Join(filepath.Dir(work), step.ID))
		for name, data := range inv.Files {
			write(name, data)
		}
		var stdout, stderr bytes.Buffer
		cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", inv.Run)
		cmd.Dir, cmd.Stdout, cmd.Stderr = filepath.Join(work, inv.Dir), &stdout, &stderr
		cmd.Env = append(os.Environ(), "GOFLAGS=", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1")
		for name, value := range inv.Env {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		if err := cmd.Run(); cmd.ProcessState == nil {
			t.Fatal(err)
		}
		result := &record.TestRun{ExitCode: cmd.ProcessState.ExitCode(), Stdout: blobs.put(stdout.Bytes()), Stderr: blobs.put(stderr.Bytes()), Reports: map[string]record.Blob{}}
		for _, name := range inv.Reports {
			result.Reports[name] = blobs.put(must(os.ReadFile(name)))
		}
		twin.Steps[step.ID] = record.Entry{Seq: 1, Observation: &record.Observation{Step: step.ID, Tests: result}}
	}
	return twin
}
