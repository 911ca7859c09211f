package drive

import (
	"context"
	"io"
	"path"
	"slices"

	"certus/config"
	"certus/engine/drive/coverage"
	"certus/engine/lang"
	"certus/engine/lang/languages"
	"certus/engine/record"
	"certus/sandbox/gauge"
	"certus/sandbox/twin"
	"certus/sandbox/wire"
)

// Shell is all that running tests needs of a twin.
type Shell interface {
	Exec(ctx context.Context, c twin.Command, stdout, stderr io.Writer) (wire.Exit, error)
	WriteFiles(ctx context.Context, files map[string][]byte) error
	Accessed(ctx context.Context, folders []string) ([]string, error)
	Collector
}

// RunTests performs a tests step. The runner may write to the folder scratch.
func (r *Recorder) RunTests(ctx context.Context, shell Shell, scratch string, step config.Step) (*record.TestRun, error) {
	runner, memo := languages.Runner(step.Tests.Suite.Runner), r.Memo
	if !runner.Traits().KeepsMemo {
		memo = nil
	}
	invocation := lang.Invoke(runner, *step.Tests, scratch)
	memo.give(invocation.Files, scratch)
	if err := shell.WriteFiles(ctx, invocation.Files); err != nil {
		return nil, err
	}
	if step.Tests.Trace {
		if err := r.beginTrace(ctx, shell); err != nil {
			return nil, err
		}
	}
	stdout, stderr := capture{lenient: true}, capture{lenient: true}
	work := string(r.scope.Side) + " " + step.ID
	gauge.Report(ctx, work, "running")
	exit, err := shell.Exec(ctx, twin.Command{As: "tests", Run: invocation.Run, Dir: invocation.Dir, Env: invocation.Env},
		io.MultiWriter(&stdout, gaugeSuite(ctx, work)), &stderr)
	gauge.Report(ctx, work, "")
	ran := &record.TestRun{ExitCode: exit.Code, Stdout: r.output(step.ID+" stdout", &stdout, err), Stderr: r.output(step.ID+" stderr", &stderr, err), Listing: step.Tests.List, Idle: r.Idle}
	if err == nil {
		ran.Reports, err = r.keepFiles(ctx, shell, invocation.Reports)
	}
	if err == nil && step.Tests.Trace {
		ran.Reach, err = r.keepReach(ctx, shell, step.ID, path.Join(scratch, lang.FunctionsFile))
	}
	if err == nil && step.Tests.Only != nil && r.Meter.Trace == "" {
		var covered record.Coverage
		covered, err = r.covered(ctx, shell)
		ran.Ran = covered.Ran
	}
	if err == nil {
		memo.take(ctx, shell, scratch)
	}
	return ran, err
}

// Measure records what has run of the change. It records nothing for a guest that
// is lost, which leaves every changed node unproved by this trial.
func (r *Recorder) Measure(ctx context.Context, shell Shell) {
	if r.Meter.Trace != "" {
		r.keepTrace(ctx, shell)
		return
	}
	covered, err := r.covered(ctx, shell)
	changed := r.Meter.Changed()
	if err == nil {
		_, err = r.accessed(ctx, shell, coverage.Folders(changed))
	}
	if err != nil {
		r.NoteLoss(err)
		return
	}
	covered.Read = slices.DeleteFunc(changed, func(name string) bool { return !r.read[name] })
	r.append(record.Entry{Coverage: &covered})
}

func (r *Recorder) keepTrace(ctx context.Context, shell Shell) {
	files, err := shell.ReadFiles(ctx, []string{r.Meter.Trace})
	// A twin that the budget cut short gets none, so that what it left unfinished is not read as a failure.
	if err != nil || ctx.Err() != nil {
		r.NoteLoss(err)
	} else if len(files) > 0 {
		r.append(record.Entry{Trace: new(r.putOwn("trace", "text/plain", files[0].Data, files[0].Truncated))})
	}
}

func (r *Recorder) covered(ctx context.Context, shell Shell) (record.Coverage, error) {
	return SettledCoverage(ctx, shell, r.Meter.Collect, r.Meter.Nodes(), r.Meter.Read)
}
