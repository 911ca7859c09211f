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
	head string
	jobs []*job // by name, the newest only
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

func (p *pipeline) json() object {
	status := "success"
	if slices.ContainsFunc(p.jobs, (*job).unfinished) {
		status = "running"
	}
	return object{"id": p.id, "project_id": p.project, "sha": p.sha, "ref": p.ref, "status": status}
}

func (p *pipeline) ofRequest() bool { return strings.HasPrefix(p.ref, "refs/merge-requests/") }

func (p *pipeline) belongsTo(pull *scmtest.Pull) bool {
	return p.ref == pull.Branch && p.project == source(pull) || strings.HasPrefix(p.ref, fmt.Sprintf("refs/merge-requests/%d/", pull.Number))
}

// StartPipeline starts a merge-request pipeline, on the head or on its merge with the target.
func (f *Forge) StartPipeline(number int, mergedResults bool) scmtest.Webhook {
	f.Lock()
	defer f.Unlock()
	pull := f.Pulls[number-1]
	p := &pipeline{id: f.NextID(), project: projectID, sha: pull.Head(), head: pull.Head(), ref: fmt.Sprintf("refs/merge-requests/%d/head", number)}
	if mergedResults {
		p.sha, p.ref = f.MergeCommit(pull), fmt.Sprintf("refs/merge-requests/%d/merge", number)
	}
	f.pipelines = append(f.pipelines, p)
	return f.hook("Pipeline Hook", object{
		"user": account(scmtest.Reader), "project": projectJSON(), "merge_request": object{"iid": number, "target_project_id": projectID},
		"object_attributes": object{"id": p.id, "sha": p.sha, "source": "merge_request_event", "status": "pending"},
	})
}

// Unfinished counts the jobs, in any pipeline, that are pending or running.
func (f *Forge) Unfinished() (n int) {
	f.Lock()
	defer f.Unlock()
	for _, p := range f.pipelines {
		for _, j := range p.jobs {
			if j.unfinished() {
				n++
			}
		}
	}
	return n
}

// gating returns the newest pipeline of the commit, a merge request's before a branch's.
func (f *Forge) gating(pull *scmtest.Pull, commit string) (found *pipeline) {
	for _, p := range f.pipelines {
		if p.head == commit && p.belongsTo(pull) && (found == nil || p.ofRequest() || !found.ofRequest()) {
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
		for _, j := range p.jobs {
			if p.project == project && p.sha == sha && p.ref == cmp.Or(query.Get("ref"), p.ref) && j.name == cmp.Or(query.Get("name"), j.name) {
				list = append(list, object{"id": j.id, "name": j.name, "status": j.state, "description": j.description, "target_url": j.url, "pipeline_id": p.id})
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
		joined = &pipeline{id: f.NextID(), project: project, sha: sha, head: sha, ref: in.Ref}
		f.pipelines = append(f.pipelines, joined)
	}
	j := joined.job(in.Name)
	if j.unfinished() && j.state == in.State || j.state == "running" && (in.State == "pending" || in.State == "skipped") {
		return c.Reject(http.StatusBadRequest, fmt.Sprintf("Cannot transition status from %s to %s", j.state, in.State))
	}
	if j.state == "" {
		joined.jobs = append(joined.jobs, j)
	}
	if !j.unfinished() {
		j.id = f.NextID()
	}
	j.state, j.description, j.url = in.State, in.Description, in.URL
	return scmtest.Created(object{"id": j.id, "status": j.state})
}
