package change

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// errTooLong reports that git wrote more than its caller allowed.
var errTooLong = errors.New("git's output is too long")

// git runs the program in one folder with one environment.
type git struct {
	dir   string
	env   []string
	input string
}

// newGit drops the caller's GIT_ variables, which could name another repository,
// and turns off what would rewrite history or fetch on a repository's behalf.
func newGit(dir string, extra ...string) git {
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GIT_") })
	env = append(env, "LC_ALL=C", "GIT_NO_REPLACE_OBJECTS=1", "GIT_GRAFT_FILE="+os.DevNull,
		"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none", "GIT_OPTIONAL_LOCKS=0")
	return git{dir: dir, env: append(env, extra...)}
}

// with adds variables, which replace any of the same name.
func (g git) with(env ...string) git {
	g.env = slices.Concat(g.env, env)
	return g
}

// reading gives the next command its standard input.
func (g git) reading(input string) git {
	g.input = input
	return g
}

func (g git) command(ctx context.Context, args ...string) *exec.Cmd {
	fixed := []string{"-C", g.dir, "-c", "core.fsmonitor=false", "-c", "core.commitGraph=false",
		"-c", "core.useReplaceRefs=false", "-c", "core.attributesFile=" + os.DevNull, "-c", "advice.graftFileDeprecated=false"}
	cmd := exec.CommandContext(ctx, "git", append(fixed, args...)...)
	cmd.Env = g.env
	return cmd
}

// output returns what the command printed, or errTooLong past limit bytes.
func (g git) output(ctx context.Context, limit int64, args ...string) ([]byte, error) {
	cmd := g.command(ctx, args...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(g.input), &stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting git: %w", err)
	}
	out, readErr := io.ReadAll(io.LimitReader(stdout, limit+1))
	_ = stdout.Close() // ends a git that has more to say
	err = cmd.Wait()
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case int64(len(out)) > limit:
		return nil, errTooLong
	case err != nil:
		return nil, fmt.Errorf("git %s: %s (%w)", args[0], strings.TrimSpace(stderr.String()), err)
	}
	return out, readErr
}

// text is output for short answers, without the final newline.
func (g git) text(ctx context.Context, args ...string) (string, error) {
	out, err := g.output(ctx, 4<<20, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

// exitedWith reports whether err is git's own exit with that code.
func exitedWith(err error, code int) bool {
	var exit *exec.ExitError
	return errors.As(err, &exit) && exit.ExitCode() == code
}
