package github

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	gh "github.com/google/go-github/v60/github"

	"certus/scm"
	"certus/scm/internal/markdown"
	"certus/scm/internal/rest"
)

const (
	rerunAction = "rerun"

	maxTitleBytes         = 255
	maxTextBytes          = 65_535
	annotationsPerRequest = 50
)

// conclusion returns GitHub's word for a final state.
func conclusion(state scm.State) string {
	switch state {
	case scm.Passed:
		return "success"
	case scm.Failed:
		return "failure"
	case scm.Blocked:
		return "neutral"
	case scm.Skipped:
		return "skipped"
	case scm.Canceled:
		return "cancelled"
	default:
		return "action_required"
	}
}

// checkRun is one of the App's check runs.
type checkRun struct {
	*gh.CheckRun
	tag
}

func (c checkRun) completed() bool { return c.GetStatus() == "completed" }

// commit is the App's check runs of one name on a pull request's head.
type commit struct {
	repository
	pr    scm.PullRequest
	check string
	runs  []checkRun // newest first
}

// Publish implements scm.Platform.
func (p *Platform) Publish(ctx context.Context, pr scm.PullRequest, check scm.Check) error {
	verdict, err := p.commit(ctx, pr, scm.CheckName)
	if err != nil || verdict.outdates(check) {
		return err
	}
	// The boot check goes first, so that BLOCKED never opens the gate ahead of it.
	if check.Boot != nil {
		boot, err := p.commit(ctx, pr, scm.BootCheckName)
		if err != nil {
			return err
		}
		second := scm.Check{Attempt: check.Attempt, State: check.Boot.State, Title: check.Boot.Title,
			Summary: markdown.Text(check.Boot.Title, 2000) + "\n\nThe `certus` check has the report."}
		if err := boot.show(ctx, second, newTag(pr, second, second)); err != nil {
			return err
		}
	}
	shown, err := verdict.holdForRivals(ctx, check)
	if err != nil {
		return err
	}
	return verdict.show(ctx, shown, newTag(pr, check, shown))
}

func (p *Platform) commit(ctx context.Context, pr scm.PullRequest, name string) (commit, error) {
	repo, err := p.open(pr.Repository)
	if err != nil {
		return commit{}, err
	}
	runs, err := all(func(page gh.ListOptions) ([]*gh.CheckRun, *gh.Response, error) {
		found, resp, err := repo.Checks.ListCheckRunsForRef(ctx, repo.owner, repo.name, pr.Head,
			&gh.ListCheckRunsOptions{CheckName: &name, AppID: &p.appID, Filter: gh.String("all"), ListOptions: page})
		if err != nil {
			return nil, nil, err
		}
		return found.CheckRuns, resp, nil
	})
	c := commit{repository: repo, pr: pr, check: name}
	for _, run := range runs {
		if t, ok := parseTag(run.GetExternalID()); ok {
			c.runs = append(c.runs, checkRun{run, t})
		}
	}
	slices.SortFunc(c.runs, func(a, b checkRun) int { return cmp.Compare(b.GetID(), a.GetID()) })
	return c, err
}

// outdates reports whether the commit already shows something later than check.
func (c commit) outdates(check scm.Check) bool {
	return slices.ContainsFunc(c.runs, func(run checkRun) bool {
		if run.number != c.pr.Number {
			return false
		}
		if run.run != check.ID {
			return run.started > check.Started.UnixMicro()
		}
		return !check.State.Final() && run.completed() || check.State == scm.Queued && run.GetStatus() == "in_progress"
	})
}

func (c commit) holdForRivals(ctx context.Context, check scm.Check) (scm.Check, error) {
	seen := map[int]bool{0: true, c.pr.Number: true}
	for _, run := range c.runs {
		newest := !seen[run.number]
		seen[run.number] = true
		if !check.State.Permits() || !newest || run.permits {
			continue
		}
		rival, _, err := c.PullRequests.Get(ctx, c.owner, c.name, run.number)
		if err != nil {
			return check, err
		}
		if rival.GetState() == "open" && rival.GetHead().GetSHA() == c.pr.Head {
			return check.HeldFor(run.number), nil
		}
	}
	return check, nil
}

// show brings the commit's check to the given state. GitHub does not reliably
// change a completed check run, and never takes an annotation back, so a new
// result always gets a new one.
func (c commit) show(ctx context.Context, check scm.Check, t tag) error {
	var current *gh.CheckRun
	if i := slices.IndexFunc(c.runs, func(run checkRun) bool { return run.run == t.run && run.number == t.number }); i >= 0 {
		run := c.runs[i]
		if run.tag == t && (!check.State.Final() || run.GetConclusion() == conclusion(check.State)) {
			return nil
		}
		// GitHub gates on the newest check run, so a verdict has to be that one.
		buried := i > 0 && check.State.Final() && check.State != scm.Canceled
		if !run.completed() && !buried {
			current = run.CheckRun
		}
	}
	if current == nil {
		var err error
		if current, err = c.create(ctx, check, t); err != nil || !check.State.Final() {
			return err
		}
	}

	update := gh.UpdateCheckRunOptions{Name: c.check, ExternalID: gh.String(t.String()), Output: output(check), Status: status(check.State)}
	if check.State.Final() {
		if err := c.annotate(ctx, current, check); err != nil {
			return err
		}
		update.Status, update.Conclusion = gh.String("completed"), gh.String(conclusion(check.State))
		update.Actions = []*gh.CheckRunAction{{Label: "Re-run", Description: "Prove this commit again", Identifier: rerunAction}}
	}
	_, _, err := c.Checks.UpdateCheckRun(ctx, c.owner, c.name, current.GetID(), update)
	return err
}

// create opens a check run, having closed those that it replaces.
func (c commit) create(ctx context.Context, check scm.Check, t tag) (*gh.CheckRun, error) {
	for _, run := range c.runs {
		if run.number != t.number || run.completed() {
			continue
		}
		_, _, err := c.Checks.UpdateCheckRun(ctx, c.owner, c.name, run.GetID(), gh.UpdateCheckRunOptions{
			Name: c.check, Status: gh.String("completed"), Conclusion: gh.String(conclusion(scm.Canceled)),
			Output: output(scm.Check{Title: "CANCELED: a newer check replaces this one", Summary: "A newer check on this commit replaces this one."}),
		})
		if err != nil {
			return nil, err
		}
	}
	run, _, err := c.Checks.CreateCheckRun(ctx, c.owner, c.name, gh.CreateCheckRunOptions{
		Name: c.check, HeadSHA: c.pr.Head, DetailsURL: &check.URL, ExternalID: gh.String(t.String()),
		Status: status(check.State), Output: output(check),
	})
	return run, err
}

// status returns GitHub's word for a check run that is still open.
func status(state scm.State) *string {
	if state == scm.Queued {
		return gh.String("queued")
	}
	return gh.String("in_progress")
}

func output(check scm.Check) *gh.CheckRunOutput {
	return &gh.CheckRunOutput{
		Title:   gh.String(markdown.Line(check.Title, maxTitleBytes)),
		Summary: gh.String(markdown.Cut(check.Summary, maxTextBytes)),
	}
}

// annotate adds the annotations that the check run lacks. Updates append, and
// one whose answer was lost may have been applied.
func (c commit) annotate(ctx context.Context, run *gh.CheckRun, check scm.Check) error {
	type key struct {
		path, title, message string
		line                 int
	}
	keyOf := func(a *gh.CheckRunAnnotation) key {
		return key{a.GetPath(), a.GetTitle(), a.GetMessage(), a.GetStartLine()}
	}
	posted := map[key]bool{}
	if run.GetOutput().GetAnnotationsCount() > 0 {
		old, err := all(func(page gh.ListOptions) ([]*gh.CheckRunAnnotation, *gh.Response, error) {
			return c.Checks.ListCheckRunAnnotations(ctx, c.owner, c.name, run.GetID(), &page)
		})
		if err != nil {
			return err
		}
		for _, a := range old {
			posted[keyOf(a)] = true
		}
	}
	var missing []*gh.CheckRunAnnotation
	for _, a := range check.Annotations {
		if next := annotation(a); !posted[keyOf(next)] {
			posted[keyOf(next)] = true
			missing = append(missing, next)
		}
	}
	for batch := range slices.Chunk(missing, annotationsPerRequest) {
		out := output(check)
		out.Annotations = batch
		_, _, err := c.Checks.UpdateCheckRun(ctx, c.owner, c.name, run.GetID(), gh.UpdateCheckRunOptions{Name: c.check, Output: out})
		// An annotation that GitHub refuses must not keep the verdict from showing.
		if err != nil && rest.Status(err) != http.StatusUnprocessableEntity {
			return err
		}
	}
	return nil
}

func annotation(a scm.Annotation) *gh.CheckRunAnnotation {
	line := max(a.Line, 1)
	return &gh.CheckRunAnnotation{
		Path: &a.Path, StartLine: &line, EndLine: gh.Int(max(a.EndLine, line)), AnnotationLevel: gh.String(string(a.Level)),
		Title:   gh.String(markdown.Line(a.Title, maxTitleBytes)),
		Message: gh.String(markdown.Cut(strings.TrimSpace(markdown.Visible(cmp.Or(a.Message, a.Title))), maxTextBytes)),
	}
}
