package engine

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"certus/config"
	"certus/engine/change"
	"certus/engine/drive/coverage"
	"certus/engine/plan"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
	"certus/sandbox/sandboxtest"
	"certus/sandbox/snapshot"
)

// ColdCost is what ordinary CI takes. Steps is the plan or suite alone.
type ColdCost struct{ Wall, CPU, Steps time.Duration }

// Cold does what ordinary CI does: one guest boots from a cached image, sets up,
// builds HEAD, and runs the change's claim or else the whole suite once, with no
// probes. Warming caches, saving the world and forking it are not counted.
func (e *Engine) Cold(ctx context.Context, req Request) (cost ColdCost, err error) {
	repo, err := change.Open(ctx, req.Dir)
	if err != nil {
		return cost, err
	}
	defer repo.Close()
	req.TrustDomain, req.PolicyDefaults = rand.Text(), nil
	p := &proof{Engine: e, req: req}
	if p.subject, err = loadSubject(ctx, repo, req); err != nil {
		return cost, err
	}
	if err := p.open(ctx, time.Now()); err != nil {
		return cost, err
	}
	defer p.broker.Abort()
	claims, _, err := plan.Compile(ctx, p.planInput())
	if err != nil {
		return cost, err
	}
	c := record.Claim{Plan: claims[0].Plan}
	if claims[0].Source != record.Declared {
		c.Plan = []config.Step{{ID: "tests", Tests: &config.TestsStep{Suite: p.env.Tests[0]}}}
	}

	recipe := p.recipe(req, nil)
	recipe.Warm = nil
	var began time.Time
	w, err := p.provider.World(ctx, recipe, func(event lifecycle.Event) {
		switch {
		case event.Tier != nil && event.Tier.Name == "world" && event.Tier.Building:
			began = time.Now()
		case event.Process != nil && event.Process.Name == "warm" && cost.Wall == 0:
			cost.Wall, cost.CPU = time.Since(began), guestsCPU()
		}
	})
	if err != nil {
		return cost, err
	}
	defer os.RemoveAll(filepath.Join(e.cache, "tiers", "world-"+strings.TrimPrefix(w.Provisioning().Manifest, "sha256:")[:32]))
	head := p.diff.Head.Commit
	staged, err := p.openTrial(&trial{claim: c, twins: []checkout{{lifecycle.Head, head, head}}}, 1, 0)
	staged.Twins[0].Done, staged.Twins[0].Watch = func() {}, nil
	stage := &guests{proof: p, world: w, meter: coverage.NewMeter(&change.Diff{}, p.env, coverage.InGuest())}
	if err == nil {
		err = stage.Perform(ctx, staged)
	}
	stage.close()
	twin := p.broker.Run().Trials[0].Head
	if err != nil || !twin.Reached(lifecycle.Collecting) {
		return cost, fmt.Errorf("the cold guest did not run its plan: %w %w", err, twin.BootFailure)
	}
	for _, t := range twin.Transitions {
		took := time.Duration(t.TookMS) * time.Millisecond
		if at := slices.Index(lifecycle.States, t.To); at > slices.Index(lifecycle.States, lifecycle.Forked) && at <= slices.Index(lifecycle.States, lifecycle.Collecting) {
			cost.Wall += took
		}
		if t.To == lifecycle.Collecting {
			cost.Steps = took
		}
	}
	cost.CPU += time.Duration(p.timings.CPUMS) * time.Millisecond
	return cost, nil
}

// guestsCPU sums the processor time of this process's guests that are still running.
func guestsCPU() (used time.Duration) {
	files, _ := filepath.Glob(sandboxtest.LiveDir(os.Getpid()) + "/run/qemu/c*.pid")
	for _, file := range files {
		text, _ := os.ReadFile(file)
		pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
		process, _ := procfs.NewProc(pid)
		stat, _ := process.Stat()
		used += time.Duration(stat.CPUTime() * float64(time.Second))
	}
	return used
}

// Histories lists the files in which the engine keeps what it knows of suites.
func (e *Engine) Histories() []string {
	names, _ := filepath.Glob(filepath.Join(e.cache, string(snapshot.Suites), "*.json"))
	return names
}
