package gitlabtest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"certus/scm"
	"certus/scm/scmtest"
)

type pipeline struct {
	id, project int
	sha, ref    string
	// head is the source commit, which for merged results is not sha.
	head    string
	source  string
	jobs    []*job // by name, the newest only
	retried []*job
	// own is its state until it has a job, and yamlErrors what is wrong with its file.
	own, yamlErrors string
	unlinked        bool
}

type job struct {
	id                            int
	name, state, description, url string
}

func (j *job) unfinished() bool { return j.state == "pending" || j.state == "running" }

func (p *pipeline) job(name string) *job {
	if i := slices.IndexFunc(p.jobs, func(j *job) bool { return j.name == name }); i >= 0 {
		return p.jobs[i]
	}
	return &job{name: name}
}

// status follows from the jobs alone once there is one, whatever it was before.
func (p *pipeline) status() string {
	only := func(states ...string) bool {
		return !slices.ContainsFunc(p.jobs, func(j *job) bool { return j.state != "manual" && !slices.Contains(states, j.state) })
	}
	switch {
	case len(p.jobs) == 0:
		return p.own
	case only("skipped"):
		return "skipped"
	case only("success", "skipped"):
		return "success"
	case only("canceled", "success", "skipped"):
		return "canceled"
	case only("pending", "skipped"):
		return "pending"
	case slices.ContainsFunc(p.jobs, (*job).unfinished):
		return "running"
	}
	return "failed"
}

// json is a pipeline as lists give it.
func (p *pipeline) json() object {
	return object{"id": p.id, "project_id": p.project, "sha": p.sha, "ref": p.ref, "status": p.status(), "source": p.source}
}

func (p *pipeline) ofRequest() bool { return strings.HasPrefix(p.ref, "refs/merge-requests/") }

func (p *pipeline) belongsTo(pull *scmtest.Pull) bool {
	return p.ref == pull.Branch && p.project == source(pull) || strings.HasPrefix(p.ref, fmt.Sprintf("refs/merge-requests/%d/", pull.Number))
}

// Pipeline is a pipeline to start.
type Pipeline struct {
	// Ref is head, merge or train for a merge request's own, and empty for its branch's.
	Ref string
	// Source defaults to merge_request_event, or for a branch to push.
	Source string
	// Status is that of one that ended with no jobs. Any other has the job build.
	Status, YAMLErrors string
	// Build is that job's state, and defaults to pending. A manual one may be left unplayed.
	Build string
	// Unlinked keeps it from being the head pipeline until it has a job, as a slow background task does.
	Unlinked bool
}

// StartPipeline starts a merge-request pipeline, on the head or on its merge with the target.
func (f *Forge) StartPipeline(number int, mergedResults bool) scmtest.Webhook {
	return f.Start(number, Pipeline{Ref: map[bool]string{false: "head", true: "merge"}[mergedResults]})
}

// Start starts any pipeline on the merge request's head.
func (f *Forge) Start(number int, want Pipeline) scmtest.Webhook {
	f.Lock()
	defer f.Unlock()
	pull := f.Pulls[number-1]
	p := &pipeline{
		id: f.NextID(), project: projectID, sha: pull.Head(), head: pull.Head(), ref: pull.Branch,
		source: cmp.Or(want.Source, "push"), own: want.Status, yamlErrors: want.YAMLErrors, unlinked: want.Unlinked,
	}
	if want.Status == "" {
		p.jobs = []*job{{id: f.NextID(), name: "build", state: cmp.Or(want.Build, "pending")}}
	}
	if want.Ref != "" {
		p.ref, p.source = fmt.Sprintf("refs/merge-requests/%d/%s", number, want.Ref), "merge_request_event"
	}
	if want.Ref == "merge" || want.Ref == "train" {
		p.sha = f.MergeCommit(pull)
	}
	f.pipelines = append(f.pipelines, p)
	return f.pipelineHook(p, number)
}

// EndBuild has the head pipeline's own job succeed.
func (f *Forge) EndBuild(number int) {
	f.Lock()
	defer f.Unlock()
	f.gating(f.Pulls[number-1], f.Pulls[number-1].Head()).job("build").state = "success"
}

// PipelineChanged is the event that each change of the head pipeline's state sends.
func (f *Forge) PipelineChanged(number int) scmtest.Webhook {
	f.Lock()
	defer f.Unlock()
	return f.pipelineHook(f.gating(f.Pulls[number-1], f.Pulls[number-1].Head()), number)
}

func (f *Forge) pipelineHook(p *pipeline, number int) scmtest.Webhook {
	payload := object{
		"user": account(scmtest.Writer), "project": projectJSON(), "merge_request": nil,
		"object_attributes": object{"id": p.id, "sha": p.sha, "source": p.source, "status": p.status()},
	}
	if p.ofRequest() {
		payload["merge_request"] = object{"iid": number, "target_project_id": projectID}
	}
	return f.hook("Pipeline Hook", payload)
}

// HeadPipeline returns the state that "Pipelines must succeed" reads, and the names of its jobs.
func (f *Forge) HeadPipeline(number int) (status string, jobs []string) {
	f.Lock()
	defer f.Unlock()
	p := f.gating(f.Pulls[number-1], f.Pulls[number-1].Head())
	for _, j := range p.jobs {
		jobs = append(jobs, j.name)
	}
	return p.status(), jobs
}

// Unfinished counts the posted jobs, in any pipeline, that are pending or running.
func (f *Forge) Unfinished() (n int) {
	f.Lock()
	defer f.Unlock()
	for _, p := range f.pipelines {
		for _, j := range p.jobs {
			if j.name != "build" && j.unfinished() {
				n++
			}
		}
	}
	return n
}

// gating returns the newest pipeline of the commit, a merge request's before a branch's.
func (f *Forge) gating(pull *scmtest.Pull, commit string) (found *pipeline) {
	for _, p := range f.pipelines {
		linked := !p.unlinked || len(p.jobs) > 0
		if linked && p.head == commit && p.belongsTo(pull) && (found == nil || p.ofRequest() || !found.ofRequest()) {
			found = p
		}
	}
	return found
}

func (f *Forge) status(pull *scmtest.Pull, commit string) scmtest.Shown {
	p := cmp.Or(f.gating(pull, commit), &pipeline{})
	j := p.job(scm.CheckName)
	return scmtest.Shown{State: j.state, Title: j.description, URL: j.url, Boot: p.job(scm.BootCheckName).state}
}

func (f *Forge) listPipelines(c *call, pull *scmtest.Pull) answer {
	var list []object
	for _, p := range slices.Backward(f.pipelines) {
		if p.belongsTo(pull) {
			list = append(list, p.json())
		}
	}
	return page(c, list)
}

func (f *Forge) withCommit(handler func(c *call, project int, sha string) answer) func(*call) answer {
	return func(c *call) answer {
		project, _ := strconv.Atoi(c.PathValue("project"))
		repository := map[int]string{projectID: scmtest.Repository, forkID: scmtest.Fork}[project]
		if repository == "" || project == forkID && f.forkHidden {
			return scmtest.Deny(http.StatusNotFound, "404 Project Not Found")
		}
		sha := f.Commit(repository, c.PathValue("sha"))
		if sha == "" {
			return c.Reject(http.StatusNotFound, "404 Commit Not Found")
		}
		return handler(c, project, sha)
	}
}

func (f *Forge) getCommit(_ *call, _ int, sha string) answer {
	return scmtest.OK(object{"id": sha, "parent_ids": strings.Fields(f.Git(scmtest.Repository, "rev-parse", sha+"^@"))})
}

func (f *Forge) listStatuses(c *call, project int, sha string) answer {
	var list []object
	query := c.URL.Query()
	for _, p := range f.pipelines {
		if p.project != project || p.sha != sha || p.ref != cmp.Or(query.Get("ref"), p.ref) || p.id != cmp.Or(c.Int("pipeline_id"), p.id) {
			continue
		}
		jobs := p.jobs
		if query.Get("all") == "true" {
			jobs = slices.Concat(p.retried, jobs)
		}
		for _, j := range jobs {
			if j.name == cmp.Or(query.Get("name"), j.name) {
				list = append(list, object{"id": j.id, "name": j.name, "status": j.state, "description": j.description, "target_url": j.url, "pipeline_id": p.id,
					"allow_failure": j.state == "manual"})
			}
		}
	}
	return page(c, list)
}

func (f *Forge) createStatus(c *call, project int, sha string) answer {
	var in struct {
		State, Name, Ref, Description string
		URL                           string `json:"target_url"`
		Pipeline                      int    `json:"pipeline_id"`
	}
	err := cmp.Or(c.Decode(&in), scmtest.OneOf("state", in.State, "pending", "running", "success", "failed", "canceled", "skipped"),
		scmtest.Length("ref", in.Ref, 1, 255), scmtest.Length("target_url", in.URL, 0, 255), scmtest.Length("description", in.Description, 0, 255))
	if err != nil {
		return c.Reject(http.StatusBadRequest, err)
	}
	var joined *pipeline
	for _, p := range f.pipelines {
		if p.project == project && p.sha == sha && p.ref == in.Ref && p.id == cmp.Or(in.Pipeline, p.id) {
			joined = p
		}
	}
	if joined == nil && in.Pipeline != 0 {
		return c.Reject(http.StatusNotFound, "404 Pipeline for pipeline_id, sha and ref Not Found")
	}
	if joined == nil {
		joined = &pipeline{id: f.NextID(), project: project, sha: sha, head: sha, ref: in.Ref, source: "external"}
		f.pipelines = append(f.pipelines, joined)
	}
	j := joined.job(in.Name)
	if j.unfinished() && j.state == in.State || j.state == "running" && (in.State == "pending" || in.State == "skipped") {
		return c.Reject(http.StatusBadRequest, fmt.Sprintf("Cannot transition status from %s to %s", j.state, in.State))
	}
	if j.state == "" {
		joined.jobs = append(joined.jobs, j)
	} else if !j.unfinished() {
		joined.retried = append(joined.retried, new(*j))
	}
	if !j.unfinished() {
		j.id = f.NextID()
	}
	j.state, j.description, j.url = in.State, in.Description, in.URL
	return scmtest.Created(object{"id": j.id, "status": j.state})
}
