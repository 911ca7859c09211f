package scm

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"
)

// Remote is one ref of a repository, and the credentials that read it.
type Remote struct {
	URL      string
	Ref      string
	Username string
	Password Secret
}

// Secret is a credential that hides itself when printed, logged or stored.
type Secret string

func (Secret) String() string { return "[secret]" }

// GoString hides the secret from %#v.
func (s Secret) GoString() string { return s.String() }

// MarshalText hides the secret from JSON.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

var fullHash = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// IsHash reports whether s is a full commit hash.
func IsHash(s string) bool { return fullHash.MatchString(s) }

// Fetch brings the pull request's head, and its target's branch and tags, into the
// bare repository at dir, creating it if need be, and returns the target's commit.
// Calls for one dir must not overlap. It fails with ErrHeadMoved when pr.Head
// can no longer be had.
func Fetch(ctx context.Context, platform Platform, pr PullRequest, dir string) (target string, err error) {
	if !IsHash(pr.Head) {
		return "", fmt.Errorf("the head %q is not a full commit hash", pr.Head)
	}
	targetRemote, headRemote, err := platform.Remotes(ctx, pr)
	if err != nil {
		return "", err
	}
	if _, err := git(ctx, nil, "init", "--quiet", "--bare", "--template=", "--", dir); err != nil {
		return "", err
	}
	// Local refs keep the commits from git's collector, and later fetches small.
	local := fmt.Sprintf("refs/certus/%d/", pr.Number)
	// Tags are for `git describe` in the twins. A fork's would reach every other run.
	if err := targetRemote.fetch(ctx, dir, local+"target", "+refs/tags/*:refs/tags/*"); err != nil {
		return "", err
	}
	if err := headRemote.fetch(ctx, dir, local+"head"); err != nil {
		return "", err
	}
	if _, err := git(ctx, nil, "--git-dir", dir, "cat-file", "-e", pr.Head+"^{commit}"); err != nil {
		// A platform may also name a commit a moment before its ref has moved.
		return "", &RetryError{Err: fmt.Errorf("fetch %s: %w", pr.Head, ErrHeadMoved)}
	}
	return git(ctx, nil, "--git-dir", dir, "rev-parse", "--verify", local+"target^{commit}")
}

// fetch gives git the credentials through its environment, for this URL alone.
func (r Remote) fetch(ctx context.Context, dir, local string, more ...string) error {
	basic := base64.StdEncoding.EncodeToString([]byte(r.Username + ":" + string(r.Password)))
	settings := [][2]string{
		{"http." + r.URL + ".extraHeader", "Authorization: Basic " + basic},
		{"http.followRedirects", "false"},
		{"http.lowSpeedLimit", "1000"},
		{"http.lowSpeedTime", "120"},
		{"credential.helper", ""},
		{"core.hooksPath", os.DevNull},
		{"gc.autoDetach", "false"},
	}
	env := []string{"GIT_ALLOW_PROTOCOL=http:https", fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(settings))}
	for i, s := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s[1]))
	}
	args := []string{"--git-dir", dir, "fetch", "--quiet", "--no-tags", "--prune", "--no-recurse-submodules",
		"--no-write-fetch-head", "--", r.URL, "+" + r.Ref + ":" + local}
	if _, err := git(ctx, env, append(args, more...)...); err != nil {
		// Git's exit status does not tell an outage from a refusal.
		return &RetryError{Err: fmt.Errorf("fetch %s of %s: %w", r.Ref, r.URL, err)}
	}
	return nil
}

func git(ctx context.Context, env []string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	for _, v := range os.Environ() {
		// Other GIT_ variables could redirect the repository or trace the header.
		if !strings.HasPrefix(v, "GIT_") || strings.HasPrefix(v, "GIT_SSL_") {
			cmd.Env = append(cmd.Env, v)
		}
	}
	cmd.Env = append(cmd.Env, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_TERMINAL_PROMPT=0", "LC_ALL=C")
	cmd.Env = append(cmd.Env, env...)
	cmd.WaitDelay = 5 * time.Second
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git: %w: %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(bytes.TrimSpace(out)), nil
}
