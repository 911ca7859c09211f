package tests_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"certus/engine"
	"certus/engine/change/changetest"
	"certus/engine/enginetest"
	"certus/engine/record"
)

// These tests prove changes on the host, with real runners, and look at the readings.

type files = changetest.Files

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// jsRunners installs Jest, Vitest and Mocha once, and returns their node_modules.
var jsRunners = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(must(os.UserCacheDir()), "certus-test", "js-runners")
	modules := filepath.Join(dir, "node_modules")
	if _, err := os.Stat(filepath.Join(modules, "mocha")); err == nil {
		return modules, nil
	}
	if out, err := exec.Command("npm", "install", "--prefix", dir, "--no-audit", "--no-fund", "jest@29.7.0", "vitest@2.1.9", "mocha@11.7.5").CombinedOutput(); err != nil {
		return "", fmt.Errorf("installing the runners: %w\n%s", err, out)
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
	env := "image: {debian: trixie}\ntests: " + s.suite + "\n"
	if strings.Contains(s.suite, "jest") || strings.Contains(s.suite, "vitest") || strings.Contains(s.suite, "mocha") {
		env += "build: ['ln -s " + must(jsRunners()) + " node_modules']\n"
	}
	repo := changetest.New(t)
	repo.Write(common)
	req := engine.Request{Dir: repo.Dir, Env: []byte(env), PolicyDefaults: []byte(enginetest.NoMutants + "repeats: 1\nguards: " + cmp.Or(s.guards, "claims"))}
	req.Target, req.Head = repo.Commit(s.base), repo.Commit(s.head)
	run, read := enginetest.Prove(t, enginetest.OnHost(t, "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"), req).Run, 0
	for _, c := range run.Claims {
		for _, ob := range c.Obligations {
			if want, ok := s.want[ob.ID]; ok {
				read++
				trial := run.TrialsOf(c)[0]
				if got := spell(trial.Base.Readings[ob.ID]) + " | " + spell(trial.Head.Readings[ob.ID]); !fits(want, got) {
					t.Errorf("%s\n got: %s\nwant: %s", ob.ID, got, want)
				}
			}
		}
	}
	if read != len(s.want) {
		t.Errorf("%d of the %d obligations were planned", read, len(s.want))
	}
	var findings []string
	for _, f := range run.Findings {
		findings = append(findings, f.Rule+" "+f.Path+" "+f.Message)
	}
	if s.findings != nil && !slices.EqualFunc(s.findings, findings, fits) {
		t.Errorf("findings\n got: %q\nwant: %q", findings, s.findings)
	}
}

func spell(r record.Reading) string {
	if r.Outcome == record.Refuted {
		r.Reason = ""
	}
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
