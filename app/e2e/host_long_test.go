//go:build long

package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"certus/app/store/storetest"
	"certus/engine"
	"certus/engine/change/changetest"
	"certus/engine/enginetest"
	"certus/engine/ledger"
	"certus/engine/record"
	"certus/sandbox/sandboxtest"
)

// greetingRepo holds about the cheapest change that can be proved. The step must print greeting.txt.
func greetingRepo(t *testing.T, step string) string {
	repo := changetest.New(t)
	repo.Commit(changetest.Files{
		".certus/env.yaml":    "image: {debian: bookworm}\nresources: {memory: 256MiB}\n",
		".certus/policy.yaml": "repeats: 1\n" + enginetest.NoMutants + enginetest.NoSearch, "greeting.txt": "old",
	})
	repo.Git("checkout", "-q", "-b", "topic")
	repo.Commit(changetest.Files{"greeting.txt": "new", ".certus/claims/greeting.yaml": `claim: The greeting is new
plan: [{id: read, ` + step + `}]
obligations: [{id: new, expect: [{observe: read.stdout, equals: new}]}]
`})
	return repo.Dir
}

// fetchedTiers proves the change, and returns the folders of its kernel and image.
func fetchedTiers(t *testing.T, repo string, exitCode int) (dirs []string) {
	data := t.TempDir()
	run := invoke(t, data, "run", "--repo", repo, "--base", "main", "--allow-emulation", "--json")
	run.wantExit(t, exitCode)
	runs, err := ledger.Open(data)
	storetest.Must(t, err)
	stored, err := runs.Load(run.verdict(t).Run)
	storetest.Must(t, err)
	for _, tier := range stored.Run.Tiers {
		if tier.Name != "world" {
			dirs = append(dirs, fmt.Sprintf("%s/tiers/%s-%.32s", sandboxtest.Cache(t), tier.Name, strings.TrimPrefix(tier.Digest, "sha256:")))
		}
	}
	return dirs
}

func TestASlowHostWithAFullCacheStillProves(t *testing.T) {
	sandboxtest.Options(t)
	// With the usual slowdown the step runs out of time, which is INCONCLUSIVE.
	repo, cache := greetingRepo(t, "timeout: 1s, exec: {run: sleep 6 && cat greeting.txt}"), t.TempDir()
	tiers := fetchedTiers(t, repo, 3)

	run := invoke(t, t.TempDir(), "run", "--repo", repo, "--base", "main", "--allow-emulation", "--slowdown", "30", "--json")
	fill := `cd "$CERTUS_CACHE" && mkdir -p tiers/world-old && cp -a "$KERNEL" "$IMAGE" tiers &&
fallocate -l $(($(df --output=avail -k . | tail -1) - 4096))K tiers/world-old/disk && exec "$@"`
	run.Args = slices.Concat(onSmallDisk(cache, 1<<30), []string{"sh", "-c", fill, "sh"}, run.Args)
	run.Path, run.Env = run.Args[0], append(run.Env, "CERTUS_CACHE="+cache, "KERNEL="+tiers[0], "IMAGE="+tiers[1])
	run.wantExit(t, 0)
	if v := run.verdict(t); v.Status != record.Verified || !slices.ContainsFunc(v.Findings, func(f record.Finding) bool {
		return f.Rule == engine.HostFaultRule && strings.Contains(f.Message, "disk is full")
	}) {
		t.Errorf("got %s", &run.stdout)
	}
}
