package worker

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"certus/app/store/storetest"
	"certus/config"
	"certus/engine/change/changetest"
	"certus/scm/github/githubtest"
	"certus/scm/scmtest"
)

var must = storetest.Must

func TestAMirrorRecoversFromAKilledFetchAndIsPrunedOnlyWhenUnused(t *testing.T) {
	forge, repo, root := githubtest.New(t), changetest.New(t), t.TempDir()
	main := repo.Commit(changetest.Files{"a": "a"})
	repo.Git("branch", "topic")
	forge.Import(repo.Dir)
	_, hook := forge.Open(scmtest.Proposal{Branch: "topic"})
	platform := forge.Platform()
	event, err := platform.Parse(hook.Header, hook.Body)
	must(t, err)
	pr, err := platform.PullRequest(t.Context(), event.Ref)
	must(t, err)

	m, err := openMirror(t.Context(), root, pr.Repository, time.Second)
	must(t, err)
	must(t, os.MkdirAll(filepath.Join(m.dir, "refs/certus/1"), 0o700))
	for _, lock := range []string{"config.lock", "refs/certus/1/target.lock"} {
		must(t, os.WriteFile(filepath.Join(m.dir, lock), nil, 0o600))
	}
	if target, err := m.fetch(t.Context(), platform, pr, config.DefaultServer().Limits); err != nil || target != main {
		t.Fatalf("fetched %q, %v", target, err)
	}

	survives := func(unusedSince time.Duration) bool {
		must(t, pruneMirrors(root, time.Now().Add(unusedSince)))
		_, err := os.Stat(m.dir)
		return !errors.Is(err, fs.ErrNotExist)
	}
	if !survives(time.Hour) {
		t.Fatal("a mirror in use was pruned")
	}
	m.close()
	if !survives(-time.Hour) || survives(time.Hour) {
		t.Error("only a mirror that has long been unused should be pruned")
	}
}

func TestAdmission(t *testing.T) {
	free := int64(100)
	a := &admission{capacity: demand{cpus: 8, memory: 100}, free: func() (int64, error) { return free, nil }, tick: time.Millisecond}
	admits := func(d demand) bool {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		leave, admitted := a.admit(ctx, d)
		if admitted {
			leave()
		}
		return admitted
	}
	leave, _ := a.admit(t.Context(), demand{cpus: 2, memory: 10})
	if free = 5; admits(demand{cpus: 2, memory: 10}) {
		t.Error("admitted though other processes hold the memory")
	}
	free = 100

	large := make(chan bool)
	go func() { _, admitted := a.admit(t.Context(), demand{cpus: 8}); large <- admitted }()
	a.await(t.Context(), func() bool { return a.waiting })
	// It is turned away at once, since it would keep its place from other repositories and hosts.
	if _, admitted := a.admit(t.Context(), demand{cpus: 2}); admitted {
		t.Error("a small run went ahead of a large one, which could then wait for ever")
	}
	if leave(); !<-large {
		t.Error("the large run was not admitted")
	}
}
