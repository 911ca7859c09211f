package enginetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"certus/engine"
	"certus/engine/drive"
	"certus/engine/drive/coverage"
	"certus/engine/lang/probe"
	"certus/engine/record"
	"certus/sandbox/guest/access"
	"certus/sandbox/lifecycle"
	"certus/sandbox/machine"
	"certus/sandbox/twin"
	"certus/sandbox/wire"
)

// OnHost returns an engine whose twins are temporary folders of this machine. It
// isolates nothing, so it is only for the repositories that tests write. It runs
// build commands and suites, with the variables added, and starts no service.
func OnHost(t testing.TB, variables ...string) *engine.Engine {
	t.Helper()
	// Not under t.TempDir, whose name is the test's and may be too long for a socket in it.
	parent, err := os.MkdirTemp("", "certus-host-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(parent) })
	roots := &roots{parent: parent}
	e, err := engine.New(engine.Options{Data: t.TempDir(), Cache: t.TempDir(), Stage: func(s engine.Setting) engine.Stage { return host{s, variables, roots} }})
	if err != nil {
		t.Fatal(err)
	}
	return e
}

type host struct {
	engine.Setting
	variables []string
	roots     *roots
}

// roots lends each twin an empty folder. Paths are used again, as in guests, since Go's build cache goes by them.
type roots struct {
	parent string
	taken  sync.Map
}

func (r *roots) take() (root string, giveBack func(), err error) {
	for i := 0; ; i++ {
		if _, taken := r.taken.LoadOrStore(i, true); !taken {
			root = filepath.Join(r.parent, fmt.Sprint(i))
			return root, func() {
				// One that cannot be emptied stays taken.
				if os.RemoveAll(root) == nil {
					r.taken.Delete(i)
				}
			}, os.Mkdir(root, 0o700)
		}
	}
}

func (h host) Perform(ctx context.Context, trial engine.Trial) (err error) {
	for _, tw := range trial.Twins {
		err = errors.Join(err, h.perform(ctx, trial, tw))
	}
	return err
}

func (h host) perform(ctx context.Context, trial engine.Trial, tw engine.Twin) error {
	root, giveBack, err := h.roots.take()
	if err != nil {
		return err
	}
	defer giveBack()
	at := probe.Layout{Root: root, Work: root + "/work", Scratch: root + "/run"}
	f := folder{at, tw.Meter(coverage.NewMeter(h.Diff, h.Env, at)), h.variables}
	if err := f.checkOut(ctx, tw.Layers); err != nil {
		return err
	}
	access.Take(at.Work, tw.Watch)
	for _, c := range h.Env.Build {
		if err := f.must(ctx, c.Run, nil); err != nil {
			return err
		}
	}
	if len(tw.Switches) > 0 {
		if err := f.WriteFiles(ctx, tw.SwitchFiles(at)); err != nil {
			return err
		}
	}
	scope := record.Scope{Trial: trial.Number, Side: tw.Side}
	recorder := drive.NewRecorder(h.Broker, scope, h.Env)
	recorder.Meter, recorder.Memo = f.meter, tw.Memo
	for _, state := range []lifecycle.State{lifecycle.Ready, lifecycle.Driving} {
		recorder.Event(lifecycle.Event{Transition: &lifecycle.Transition{To: state}})
	}
	for _, step := range tw.Plan {
		if step.Tests == nil {
			return fmt.Errorf("the step %s needs a guest", step.ID)
		}
		o := record.Observation{Step: step.ID, Attempt: 1, Boundary: step.Boundary()}
		start := time.Now()
		bounded, cancel := context.WithTimeout(ctx, cmp.Or(time.Duration(step.Timeout), drive.TestsTimeout))
		o.Tests, err = recorder.RunTests(bounded, f, at.Scratch+"/"+step.ID, step)
		o.TimedOut = bounded.Err() != nil && ctx.Err() == nil
		if cancel(); o.TimedOut {
			o.Missing = "the step did not end in time"
		} else if err != nil {
			return err
		}
		o.TookMS = time.Since(start).Milliseconds()
		h.Broker.Append(record.Entry{Scope: scope, Observation: &o})
	}
	if tw.Side == lifecycle.Head {
		recorder.Measure(ctx, f)
	}
	return nil
}

// folder is a twin.
type folder struct {
	at        probe.Layout
	meter     coverage.Meter
	variables []string
}

func (folder) Serving() bool                          { return false }
func (folder) Patience(d time.Duration) time.Duration { return d }

func (f folder) Accessed(_ context.Context, folders []string) ([]string, error) {
	return access.Take(f.at.Work, folders), nil
}

func (f folder) checkOut(ctx context.Context, layers []twin.Layer) error {
	if err := errors.Join(os.Mkdir(f.at.Work, 0o755), os.Mkdir(f.at.Scratch, 0o755)); err != nil {
		return err
	}
	for _, layer := range layers {
		for _, name := range layer.Remove {
			if err := os.RemoveAll(filepath.Join(f.at.Work, name)); err != nil {
				return err
			}
		}
		if err := f.must(ctx, "tar -x", layer.Archive); err != nil {
			return err
		}
	}
	return errors.Join(f.WriteFiles(ctx, f.meter.Files), f.must(ctx, f.meter.Prepare, nil))
}

func (f folder) must(ctx context.Context, script string, stdin machine.Archive) error {
	var in, out strings.Builder
	if stdin != nil {
		if err := stdin(ctx, &in); err != nil {
			return err
		}
	}
	if exit, err := f.Exec(ctx, twin.Command{Run: script, Stdin: in.String()}, &out, &out); err != nil || exit.Code != 0 {
		return errors.Join(fmt.Errorf("%s: %s", script, &out), err)
	}
	return nil
}

func (f folder) Exec(ctx context.Context, c twin.Command, stdout, stderr io.Writer) (wire.Exit, error) {
	cache, _ := os.UserCacheDir()
	// Debian's Python comes first, as in a guest. Go keeps this machine's build cache, and Rust its toolchains.
	env := map[string]string{"PATH": "/usr/bin:" + os.Getenv("PATH"), "HOME": f.at.Root, "TMPDIR": f.at.Scratch, "CI": "true", "LANG": "C.UTF-8", "GOCACHE": cache + "/go-build"}
	home, _ := os.UserHomeDir()
	env["RUSTUP_HOME"] = cmp.Or(os.Getenv("RUSTUP_HOME"), home+"/.rustup")
	for _, v := range f.variables {
		name, value, _ := strings.Cut(v, "=")
		env[name] = value
	}
	maps.Copy(env, c.Env)
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", c.Run)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = filepath.Join(f.at.Work, c.Dir), strings.NewReader(c.Stdin), stdout, stderr
	for name, value := range f.meter.Environ(env) {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	// As in a guest, a command that is stopped takes its children with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Run(); cmd.ProcessState == nil {
		return wire.Exit{}, err
	}
	return wire.Exit{Code: cmd.ProcessState.ExitCode()}, nil
}

// WriteFiles leaves the writing to tar: a program that this process had open
// while another test forked could not be run.
func (f folder) WriteFiles(ctx context.Context, files map[string][]byte) error {
	return f.must(ctx, "tar -x --touch -C /", machine.Files(files))
}

func (f folder) ReadFiles(_ context.Context, globs []string) (files []machine.File, err error) {
	for _, glob := range globs {
		names, _ := doublestar.FilepathGlob(glob, doublestar.WithFilesOnly())
		for _, name := range names {
			data, readErr := os.ReadFile(name)
			files, err = append(files, machine.File{Path: name, Data: data}), errors.Join(err, readErr)
		}
	}
	return files, err
}
