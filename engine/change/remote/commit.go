package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"certus/engine/change"
)

// Commit implements change.Fetcher.
func (f *Fetcher) Commit(ctx context.Context, from change.Remote, commit string) (string, error) {
	ctx, end, err := f.begin(ctx)
	if err != nil {
		return "", err
	}
	defer end()
	routes, err := f.routes(from.Address, from.Known)
	if err != nil {
		return "", err
	}
	for _, r := range routes {
		if dir := filepath.Join(r.shelf(), commit); keepIfSound(ctx, dir, commit) {
			return dir, nil
		}
	}
	var first error
	for _, r := range routes {
		dir := filepath.Join(r.shelf(), commit)
		err := f.store(dir, func(temporary string) error { return r.fetchCommit(ctx, temporary, commit) })
		if err == nil {
			return dir, nil
		}
		first = cmp.Or(first, r.explain(ctx, err))
	}
	return "", first
}

// keepIfSound reads all that a cached folder holds of the commit, and removes one that is damaged.
func keepIfSound(ctx context.Context, dir, commit string) bool {
	if _, err := os.Stat(dir); err != nil {
		return false
	}
	// A git that was killed, or never started, has found nothing.
	exit, failed := errors.AsType[*exec.ExitError](runGit(ctx, dir, "", "rev-list", "--objects", "--verify-objects", "--quiet", commit, "--"))
	if failed && exit.Exited() {
		_ = os.RemoveAll(dir) // reading what stays will name the damage
		return false
	}
	return true
}

// fetchCommit makes dir a bare repository that holds the commit.
func (r route) fetchCommit(ctx context.Context, dir, commit string) error {
	relay, err := r.startRelay(ctx)
	if err != nil {
		return err
	}
	defer relay.close()
	git := func(args ...string) error { return runGit(ctx, dir, relay.header(), args...) }
	fetch := func(args ...string) error {
		return git(append([]string{"fetch", "--quiet", "--keep", "--no-auto-gc", "--no-recurse-submodules", relay.url}, args...)...)
	}
	format := "sha1"
	if len(commit) == 64 {
		format = "sha256"
	}
	if err := git("init", "--quiet", "--bare", "--template=", "--object-format="+format); err != nil {
		return fmt.Errorf("git init: %w", err)
	}
	err = fetch("--depth=1", commit+":refs/pinned")
	if err != nil && relay.failure() == nil {
		// Some servers give only what a ref names.
		err = fetch("refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*")
	}
	if err != nil {
		return cmp.Or(relay.failure(), fmt.Errorf("git could not fetch from it (%w)", err))
	}
	if git("cat-file", "-e", commit+"^{commit}") != nil {
		return fmt.Errorf("it does not have the commit %.12s", commit)
	}
	return nil
}

// runGit runs a git that has none of the user's settings, credentials or proxies.
// What it prints is the server's to choose, and is dropped.
func runGit(ctx context.Context, dir, header string, args ...string) error {
	cmd := exec.CommandContext(ctx, "git", append([]string{"--git-dir", dir}, args...)...)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL=http",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.extraHeader", "GIT_CONFIG_VALUE_0=" + header,
	}
	// Its helpers must end with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd.Run()
}
