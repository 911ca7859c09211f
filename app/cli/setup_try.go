package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"certus/app/scaffold"
	"certus/app/scaffold/triage"
	"certus/config"
	"certus/engine"
	"certus/engine/lang/result"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

const (
	maxTries = 5
	// shownLines is how many lines of a log explain one trouble, and shownTests how many failing tests are named.
	shownLines = 8
	shownTests = 5
)

// tryer boots an env.yaml and runs its suites.
type tryer func(env []byte) (*engine.Tried, error)

func (f engineFlags) tryer(ctx context.Context, term terminal, dir string) tryer {
	return func(env []byte) (tried *engine.Tried, err error) {
		req := engine.Request{Dir: dir, Head: "HEAD", Env: env, Policy: new(config.DefaultPolicy())}
		err = f.withEngine(ctx, term, req, func(ctx context.Context, e *engine.Engine, req engine.Request) (err error) {
			if show := req.Progress; show != nil {
				req.Progress = func(entry record.Entry) {
					if entry.Header == nil { // It would speak of proving one commit against another.
						show(entry)
					}
				}
			}
			tried, err = e.Try(ctx, req)
			return err
		})
		return tried, err
	}
}

// mendUntilItRuns tries a draft, and while there is a mend for what went wrong, drafts and tries again.
// It saves each draft that did better than all before it, and returns how the last of those did.
func mendUntilItRuns(ctx context.Context, w io.Writer, repo *scaffold.Repository, options scaffold.Options, try tryer, save func([]byte) error) (*engine.Tried, error) {
	var best *engine.Tried
	var kept int
	for n := 1; ; n++ {
		draft, err := scaffold.Draft(ctx, repo, options)
		if err != nil {
			return nil, err
		}
		tried, err := try(draft.Text)
		if err != nil {
			return nil, err
		}
		rowf(w, "Try %d: %s", n, summary(tried))
		// Edits that lead from one failure to boot to the next are progress too.
		if best == nil || slices.Compare(merit(tried), merit(best)) > 0 || best.Failure != nil && slices.Equal(merit(tried), merit(best)) {
			if best, kept = tried, n; n > 1 {
				if err := save(draft.Text); err != nil {
					return nil, err
				}
			}
		}
		var found []scaffold.Trouble
		for _, t := range troubles(tried) {
			found = append(found, t.Trouble)
		}
		mends := draft.Mends(found)
		if len(mends) == 0 || n == maxTries {
			if kept != n {
				rowf(w, "The later edits did not help, so the draft is that of try %d.", kept)
			}
			return best, nil
		}
		for _, m := range mends {
			rowf(w, "  Edit: %s", m.Edit)
			if m.Because != "" {
				rowf(w, "    | %s", m.Because)
			}
		}
		options.Mends = append(options.Mends, mends...)
	}
}

// merit orders tries: by how far they got, then by the tests that passed and the services that started.
func merit(t *engine.Tried) []int {
	if t.Failure != nil {
		return []int{int(stageOf(t.Failure))}
	}
	return []int{int(scaffold.InSuite), count(t, result.Passed, result.Wavered), -len(t.Idle)}
}

func count(t *engine.Tried, outcomes ...result.Outcome) (n int) {
	for _, s := range t.Suites {
		n += s.Count(outcomes...)
	}
	return n
}

func stageOf(f *lifecycle.BootFailure) scaffold.Stage {
	switch f.Reason {
	case lifecycle.SetupFailed, lifecycle.SeedFailed:
		return scaffold.InSetup
	case lifecycle.BuildFailed:
		return scaffold.InBuild
	case lifecycle.ServiceFailed, lifecycle.CrashLoop, lifecycle.ReadinessTimeout:
		return scaffold.InService
	default:
		return scaffold.InImage
	}
}

func summary(t *engine.Tried) string {
	if t.Failure != nil {
		return "no test ran: " + string(t.Failure.Reason)
	}
	passed := count(t, result.Passed, result.Wavered)
	text := fmt.Sprintf("%s of %s passed", humanize.Comma(int64(passed)), english.Plural(passed+count(t, result.Failed, result.Unstarted), "test", ""))
	if skipped := count(t, result.Skipped); skipped > 0 {
		text += fmt.Sprintf(", and %d skipped", skipped)
	}
	broken := 0
	for _, s := range t.Suites {
		broken += len(brokenUnits(s.Report))
		if s.Report.Gap != "" {
			text += "; a suite gave no full report"
		}
	}
	if broken > 0 {
		text += fmt.Sprintf("; %s did not run", english.Plural(broken, "file or package", "files or packages"))
	}
	if len(t.Idle) > 0 {
		text += fmt.Sprintf("; %s did not start", english.WordSeries(t.Idle, "and"))
	}
	return text
}

func brokenUnits(report *result.Set) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(report.Units)), func(unit string) bool { return report.Units[unit].Outcome == result.Loaded })
}

// trouble is one thing that went wrong, with the words for it.
type trouble struct {
	scaffold.Trouble
	heading, remedy string
	// failing names tests, files and packages.
	failing []string
}

func troubles(t *engine.Tried) (all []trouble) {
	place := func(line int) string { return fmt.Sprintf("%s:%d", config.EnvPath, line) }
	if f := t.Failure; f != nil {
		heading, rest, _ := strings.Cut(f.Message, "\n")
		failed := trouble{Trouble: scaffold.Trouble{Stage: stageOf(f), Log: rest}, heading: heading, remedy: f.Remedy}
		if len(f.Processes) == 0 {
			failed.Log = f.Message
		}
		for _, p := range f.Processes {
			failed.Command = p.Command
			failed.Log += "\n" + t.Printed[p.Name] + "\n" + p.Stdout + "\n" + p.Stderr
			if p.Signal != "" {
				failed.Log += "\nsignal: " + strings.ToLower(p.Signal)
			}
		}
		if f.Line > 0 {
			failed.heading = place(f.Line) + ": " + heading
		}
		return []trouble{failed}
	}
	for _, name := range t.Idle {
		all = append(all, trouble{
			Trouble: scaffold.Trouble{Stage: scaffold.InService, Log: t.Printed[name]},
			heading: fmt.Sprintf("%s: the service %s did not start", place(t.Env.Services[name].Line), name),
			remedy:  "Tests run without it. Mend it or remove it.",
		})
	}
	for i, s := range t.Suites {
		suite := trouble{Trouble: scaffold.Trouble{Stage: scaffold.InSuite}, failing: brokenUnits(s.Report)}
		var log []string
		for _, unit := range suite.failing {
			log = append(log, s.Report.Units[unit].Message)
		}
		// What passing tests print may look like trouble, so the whole output is read only where the report is not enough.
		readsOutput := len(suite.failing) > 0 || s.Report.Gap != "" || len(s.Report.Cases) == 0
		for _, c := range s.Report.Cases {
			if c.Outcome.Failing() {
				suite.failing, log = append(suite.failing, c.Name), append(log, cmp.Or(c.Trace, c.Message), c.Output)
			}
		}
		if readsOutput {
			log = append(log, s.Report.Gap, s.Output)
		} else if len(suite.failing) == 0 {
			continue
		}
		what := "has failures"
		if len(suite.failing) == 0 {
			what = "gave no answer: " + cmp.Or(s.Report.Gap, "it found no tests")
		}
		suite.Log, suite.heading = strings.Join(log, "\n"), fmt.Sprintf("%s: the %s suite %s", place(t.Env.Tests[i].Line), t.Env.Tests[i].Runner, what)
		all = append(all, suite)
	}
	return all
}

// explainTry says what is still wrong. Its error gives exit code 1 unless every suite passed some tests.
func explainTry(w io.Writer, t *engine.Tried) error {
	for _, trouble := range troubles(t) {
		rowf(w, "%.300s", trouble.heading)
		for _, name := range trouble.failing[:min(len(trouble.failing), shownTests)] {
			rowf(w, "  %.200s", cmp.Or(name, "the whole suite"))
		}
		if more := len(trouble.failing) - shownTests; more > 0 {
			rowf(w, "  and %d more", more)
		}
		for _, line := range triage.Relevant(trouble.Log, shownLines) {
			rowf(w, "    | %.200s", line)
		}
		if trouble.remedy != "" {
			rowf(w, "  %s", trouble.remedy)
		}
	}
	passesNone := func(s engine.TriedSuite) bool {
		return s.Report.Gap != "" || s.Count(result.Passed, result.Wavered) == 0
	}
	if len(t.Suites) == 0 || slices.ContainsFunc(t.Suites, passesNone) {
		rowf(w, "Edit %s, and run certus init --try again.", config.EnvPath)
		return exitCode(1)
	}
	return nil
}
