package githubtest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"certus/scm"
	"certus/scm/scmtest"
)

type annotation struct {
	Path      string `json:"path"`
	StartLine int    `json:"start_line"`
	EndLine   int    `json:"end_line"`
	Level     string `json:"annotation_level"`
	Title     string `json:"title"`
	Message   string `json:"message"`
}

// runInput is the body of a request to create or update a check run.
type runInput struct {
	Name       string `json:"name"`
	HeadSHA    string `json:"head_sha"`
	DetailsURL string `json:"details_url"`
	ExternalID string `json:"external_id"`
	Status     string `json:"status"`
	Conclusion string `json:"conclusion"`
	Output     *struct {
		Title, Summary string
		Annotations    []annotation
	}
	Actions []struct{ Label, Description, Identifier string }
}

type checkRun struct {
	id                         int
	name, sha, url, externalID string
	status, conclusion         string
	title, summary, action     string
	annotations                []annotation
}

func (in runInput) validate() error {
	problems := []error{
		scmtest.OneOf("status", in.Status, "", "queued", "in_progress", "completed"),
		scmtest.OneOf("conclusion", in.Conclusion, "", "success", "failure", "neutral", "cancelled", "skipped", "timed_out", "action_required"),
	}
	need := func(ok bool, problem string) {
		if !ok {
			problems = append(problems, errors.New(problem))
		}
	}
	need(in.Status != "completed" || in.Conclusion != "", "completed needs a conclusion")
	need(len(in.Actions) <= 3, "more than three actions")
	for _, a := range in.Actions {
		problems = append(problems, scmtest.Length("label", a.Label, 1, 20),
			scmtest.Length("description", a.Description, 1, 40), scmtest.Length("identifier", a.Identifier, 1, 20))
	}
	if out := in.Output; out != nil {
		need(out.Title != "" && out.Summary != "", "output needs a title and a summary")
		need(len(out.Summary) <= 65_535, "the summary is over 65535 bytes")
		need(len(out.Annotations) <= 50, "more than 50 annotations")
		for _, a := range out.Annotations {
			need(a.Path != "" && a.StartLine >= 1 && a.EndLine >= a.StartLine, "an annotation has no valid place")
			need(a.Message != "" && len(a.Message) <= 64<<10, "an annotation's message is empty or over 64 KB")
			problems = append(problems, scmtest.Length("title", a.Title, 0, 255), scmtest.OneOf("level", a.Level, "notice", "warning", "failure"))
		}
	}
	return errors.Join(problems...)
}

func (r *checkRun) apply(in runInput) {
	r.name, r.url, r.externalID = cmp.Or(in.Name, r.name), cmp.Or(in.DetailsURL, r.url), cmp.Or(in.ExternalID, r.externalID)
	r.status = cmp.Or(in.Status, r.status)
	if in.Conclusion != "" {
		r.status, r.conclusion = "completed", in.Conclusion
	}
	if in.Output != nil {
		r.title, r.summary = in.Output.Title, in.Output.Summary
		r.annotations = append(r.annotations, in.Output.Annotations...)
	}
	if len(in.Actions) > 0 {
		r.action = in.Actions[0].Identifier
	}
}

func (r *checkRun) json() object {
	return object{
		"id": r.id, "name": r.name, "head_sha": r.sha, "external_id": r.externalID, "details_url": r.url,
		"status": r.status, "conclusion": r.conclusion, "app": object{"id": appID}, "pull_requests": []object{},
		"output": object{"title": r.title, "summary": r.summary, "annotations_count": len(r.annotations)},
	}
}

func (f *Forge) createRun(c *call) answer {
	var in runInput
	if err := cmp.Or(c.Decode(&in), in.validate(), scmtest.Length("name", in.Name, 1, 255)); err != nil {
		return c.Reject(http.StatusUnprocessableEntity, err)
	}
	if f.Commit(scmtest.Repository, in.HeadSHA) != in.HeadSHA {
		return c.Reject(http.StatusUnprocessableEntity, "No commit found for SHA: "+in.HeadSHA)
	}
	run := &checkRun{id: f.NextID(), sha: in.HeadSHA, status: "queued"}
	run.apply(in)
	f.runs = append(f.runs, run)
	return scmtest.Created(run.json())
}

func (f *Forge) withRun(handler func(*call, *checkRun) answer) func(*call) answer {
	return func(c *call) answer {
		i := slices.IndexFunc(f.runs, func(r *checkRun) bool { return strconv.Itoa(r.id) == c.PathValue("id") })
		if i < 0 {
			return c.Reject(http.StatusNotFound, "no such check run")
		}
		return handler(c, f.runs[i])
	}
}

func (f *Forge) updateRun(c *call, run *checkRun) answer {
	var in runInput
	if err := cmp.Or(c.Decode(&in), in.validate()); err != nil {
		return c.Reject(http.StatusUnprocessableEntity, err)
	}
	// GitHub would accept this, and may go on showing the old conclusion.
	if run.status == "completed" && (in.Status != "" || in.Conclusion != "") {
		return c.Reject(http.StatusUnprocessableEntity, "the check run is already completed")
	}
	run.apply(in)
	return scmtest.OK(run.json())
}

func (f *Forge) listRuns(c *call) answer {
	query, seen := c.URL.Query(), map[string]bool{}
	var runs []object
	for _, r := range slices.Backward(f.runs) {
		if r.sha == c.PathValue("sha") && r.name == cmp.Or(query.Get("check_name"), r.name) && (query.Get("filter") == "all" || !seen[r.name]) {
			runs, seen[r.name] = append(runs, r.json()), true
		}
	}
	return scmtest.OK(object{"total_count": len(runs), "check_runs": page(c, "page", runs)})
}

func listAnnotations(c *call, run *checkRun) answer {
	var list []object
	for _, a := range run.annotations {
		list = append(list, object{
			"path": a.Path, "start_line": a.StartLine, "end_line": a.EndLine,
			"annotation_level": a.Level, "title": a.Title, "message": a.Message,
		})
	}
	return scmtest.OK(page(c, "page", list))
}

// newest returns the check run that GitHub shows, or an empty one.
func (f *Forge) newest(commit, name string) *checkRun {
	for _, r := range slices.Backward(f.runs) {
		if r.sha == commit && r.name == name {
			return r
		}
	}
	return &checkRun{}
}

func (f *Forge) status(_ *scmtest.Pull, commit string) scmtest.Shown {
	run, boot := f.newest(commit, scm.CheckName), f.newest(commit, scm.BootCheckName)
	shown := scmtest.Shown{
		State: cmp.Or(run.conclusion, run.status), Boot: cmp.Or(boot.conclusion, boot.status),
		Title: run.title, Summary: run.summary, URL: run.url,
	}
	for _, a := range run.annotations {
		shown.Annotations = append(shown.Annotations, fmt.Sprintf("%s:%d %s: %s", a.Path, a.StartLine, a.Title, a.Message))
	}
	return shown
}

// CheckRuns returns the conclusion, or else the status, of every check run, oldest first.
func (f *Forge) CheckRuns() []string {
	f.Lock()
	defer f.Unlock()
	var states []string
	for _, r := range f.runs {
		states = append(states, cmp.Or(r.conclusion, r.status))
	}
	return states
}
