// Package cage is the runner: it takes readings in a process that has no network,
// sees only the evidence it is given, and is killed at a ceiling. That process is
// the running program itself, started again under bubblewrap.
package cage

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"certus/config"
	"certus/engine/admit"
	"certus/engine/oracle"
	"certus/engine/record"
)

// Ceilings on one caged process.
const (
	DefaultCPU = 60 * time.Second
	MaxMemory  = 1 << 30
	MaxResult  = 256 << 20
	// Time is counted as CPU, so that a busy machine changes no outcome. The wall
	// clock only stops a process that waits.
	wallFactor = 10
)

// Where the caged process finds things.
const (
	programPath  = "/certus-cage"
	jobPath      = "/in/job.json"
	evidencePath = "/in/evidence"
	resultPath   = "/result.json"
)

// Job is a batch of readings over one claim's trials.
type Job struct {
	Plan   []config.Step
	Trials []Trial
	Tasks  []Task
	// Describe asks for the manifest of these observations.
	Describe map[string]record.Entry
	// CPU is the ceiling on processor time. Zero means DefaultCPU.
	CPU time.Duration
}

// Trial is each twin's observations, by step.
type Trial struct{ Base, Head map[string]record.Entry }

// Task applies one oracle to every trial of a job.
type Task struct {
	Oracle     record.Oracle
	Obligation record.Obligation
	// Probe also tries the oracle on altered evidence.
	Probe bool
	// Outputs holds what a native checker printed in its guest, by case.
	Outputs map[string]oracle.Output
}

// Result is what a job came to.
type Result struct {
	Tasks    []TaskResult
	Manifest []oracle.Fact
}

// TaskResult holds a task's readings, in the order of the job's trials.
type TaskResult struct {
	Readings []oracle.Readings
	// Objection is the gate's, after a probe.
	Objection string
	// Wanted holds the cases that a native checker has yet to be run on. While
	// there are any, the rest of the result means nothing.
	Wanted map[string]oracle.Case
}

// StoppedError is a caged process that ended with no result. It measured nothing.
type StoppedError struct{ Why string }

func (e *StoppedError) Error() string { return e.Why }

// Run takes a job's readings in a fresh process, over a fresh copy of its evidence.
func Run(ctx context.Context, job Job, blobs record.Blobs) (Result, error) {
	job.CPU = cmp.Or(job.CPU, DefaultCPU)
	dir, err := os.MkdirTemp("", "certus-cage-")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(dir)
	in, out := filepath.Join(dir, "in"), filepath.Join(dir, "result.json")
	if err := errors.Join(stage(in, job, blobs), os.WriteFile(out, nil, 0o600)); err != nil {
		return Result{}, fmt.Errorf("preparing an oracle's evidence: %w", err)
	}
	self, err := os.Executable()
	if err != nil {
		return Result{}, err
	}
	mounts := []string{"--ro-bind", self, programPath, "--ro-bind", in, filepath.Dir(jobPath), "--bind", out, resultPath}
	stderr, err := confine(ctx, job.CPU*wallFactor, mounts, admit.Environment(), programPath)
	if stopped, ok := errors.AsType[*StoppedError](err); ok {
		stopped.Why = whyStopped(stopped.Why, stderr, job.CPU)
	}
	if err != nil {
		return Result{}, err
	}
	var result Result
	data, err := os.ReadFile(out)
	if err == nil && (json.Unmarshal(data, &result) != nil || !result.answers(job)) {
		err = &StoppedError{"the oracle left no valid result"}
	}
	return result, err
}

func (r Result) answers(job Job) bool {
	for _, task := range r.Tasks {
		if len(task.Readings) != len(job.Trials) {
			return false
		}
	}
	return len(r.Tasks) == len(job.Tasks)
}

// killed is how bubblewrap reports the SIGKILL that ends a process's CPU time.
const killed = "exit status 137"

func whyStopped(status, stderr string, cpu time.Duration) string {
	switch line, _, _ := strings.Cut(stderr, "\n"); {
	case strings.Contains(stderr, "out of memory") || strings.Contains(stderr, "cannot allocate memory"):
		return fmt.Sprintf("ceiling hit: the oracle needed more than %d MiB of memory", MaxMemory>>20)
	case status == killed:
		return fmt.Sprintf("ceiling hit: the oracle ran for more than %s", cpu)
	default:
		return strings.TrimSuffix(fmt.Sprintf("the oracle stopped (%s): %.200s", status, line), ": ")
	}
}

// Describe lists the paths and shapes of one twin's observations.
func Describe(ctx context.Context, plan []config.Step, steps map[string]record.Entry, blobs record.Blobs) ([]oracle.Fact, error) {
	result, err := Run(ctx, Job{Plan: plan, Describe: steps}, blobs)
	return result.Manifest, err
}

// Check reports whether this machine can cage an oracle, and how to mend it.
func Check(ctx context.Context) error {
	_, err := Run(ctx, Job{}, nil)
	return err
}

// confine runs a command in new namespaces, on an empty read-only root that has
// the system's libraries and the given mounts.
func confine(ctx context.Context, limit time.Duration, mounts, env []string, command ...string) (stderr string, err error) {
	args := []string{"--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--hostname", "cage", "--chdir", "/"}
	for _, dir := range []string{"/lib", "/lib64", "/usr/lib", "/usr/lib64"} {
		args = append(args, "--ro-bind-try", dir, dir)
	}
	args = append(append(append(args, mounts...), "--remount-ro", "/", "--"), command...)
	timed, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	cmd := exec.CommandContext(timed, "bwrap", args...)
	output := &capped{limit: 4096}
	cmd.Env, cmd.Stderr, cmd.WaitDelay = env, output, time.Second
	err = cmd.Run()
	stderr = output.String()
	switch _, exited := errors.AsType[*exec.ExitError](err); {
	case err == nil:
		return stderr, nil
	case ctx.Err() != nil:
		return stderr, ctx.Err()
	case timed.Err() != nil:
		return stderr, &StoppedError{killed}
	case !exited:
		return stderr, fmt.Errorf("oracles run under bubblewrap; install the package of that name: %w", err)
	case strings.HasPrefix(stderr, "bwrap: "):
		return stderr, fmt.Errorf("oracles need user namespaces, which this machine or container must allow: %s", strings.TrimSpace(stderr))
	}
	return stderr, &StoppedError{err.Error()}
}

// capped keeps the start of a stream and drops the rest.
type capped struct {
	kept  bytes.Buffer
	limit int
}

func (c *capped) Write(p []byte) (int, error) {
	c.kept.Write(p[:min(len(p), c.limit-c.kept.Len())])
	return len(p), nil
}

func (c *capped) String() string { return c.kept.String() }
