// Package azuretest is a strict stand-in for Azure DevOps.
package azuretest

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"certus/scm"
	"certus/scm/azure"
	"certus/scm/scmtest"
)

const (
	organisation  = "/org"
	token         = "azure-access-token"
	webhookSecret = "azure-webhook-secret"
)

type (
	object = scmtest.Object
	call   = scmtest.Call
	answer = scmtest.Answer
)

type status struct {
	State       string `json:"state"`
	Description string `json:"description"`
	URL         string `json:"targetUrl"`
	Iteration   int    `json:"iterationId"`
	Context     struct {
		Genre string `json:"genre"`
		Name  string `json:"name"`
	} `json:"context"`
}

// Forge implements scmtest.Forge.
type Forge struct {
	*scmtest.World
	statuses map[int][]status
}

// New starts the stand-in, until the test ends.
func New(t testing.TB) *Forge {
	f := &Forge{statuses: map[int][]status{}}
	f.World = scmtest.NewWorld(t, scmtest.Dialect{Webhook: f.webhook, Status: f.status, Clone: clone})
	f.Handle("GET "+organisation+"/_apis/connectionData", signedIn(func(*call) answer {
		return scmtest.OK(object{"authenticatedUser": object{"id": identity(scmtest.Bot)["id"]}})
	}))
	fork := repository(scmtest.Fork)
	f.Handle(fmt.Sprintf("GET %s/_apis/git/repositories/%s", organisation, fork["id"]), signedIn(func(*call) answer { return scmtest.OK(fork) }))
	f.route("GET", "", func(_ *call, p *scmtest.Pull) answer { return scmtest.OK(pull(p)) })
	f.route("GET", "/iterations", iterations)
	f.route("GET", "/iterations/{iteration}/changes", f.changes)
	f.route("GET", "/statuses", f.listStatuses)
	f.route("POST", "/statuses", f.createStatus)
	f.route("GET", "/threads", listThreads)
	f.route("POST", "/threads", f.createThread)
	f.route("PATCH", "/threads/{id}/comments/1", updateComment)
	return f
}

// Kind implements scmtest.Forge.
func (*Forge) Kind() scm.Kind { return scm.Azure }

// Options returns the stand-in's address and credentials, and lists its Writer.
func (f *Forge) Options() azure.Options {
	return azure.Options{URL: f.URL + organisation, Token: token, WebhookSecret: webhookSecret, Writers: []string{"Writer@example.com"}}
}

// Platform implements scmtest.Forge.
func (f *Forge) Platform() scm.Platform { return f.Connected(azure.New(f.Options())) }

func signedIn(handler func(*call) answer) func(*call) answer {
	return func(c *call) answer {
		if _, password, _ := c.BasicAuth(); password != token {
			return answer{Status: http.StatusNonAuthoritativeInfo, Body: "Azure DevOps Services | Sign In"}
		}
		return handler(c)
	}
}

func (f *Forge) route(method, under string, handler func(*call, *scmtest.Pull) answer) {
	pattern := fmt.Sprintf("%s %s/_apis/git/repositories/%s/pullRequests/{number}%s", method, organisation, repository(scmtest.Repository)["id"], under)
	f.Handle(pattern, signedIn(func(c *call) answer {
		if err := scmtest.OneOf("api-version", c.URL.Query().Get("api-version"), "7.1"); err != nil {
			return c.Reject(http.StatusBadRequest, err)
		}
		return scmtest.WithPull(handler)(c)
	}))
}

func clone(address, _, password string) string {
	for _, name := range []string{scmtest.Repository, scmtest.Fork} {
		if "/"+address == organisation+"/"+strings.Replace(name, "/", "/_git/", 1) && password == token {
			return name
		}
	}
	return ""
}

func identity(p scmtest.Person) object {
	return object{"id": fmt.Sprintf("00000000-0000-4000-8000-%012d", p), "uniqueName": p.String() + "@example.com"}
}

func repository(name string) object {
	return object{"id": fmt.Sprintf("11111111-0000-4000-8000-%012d", len(name)), "name": path.Base(name), "project": object{"name": path.Dir(name)}}
}

func list(items []object) answer {
	return scmtest.OK(object{"count": len(items), "value": append([]object{}, items...)})
}

func pull(p *scmtest.Pull) object {
	out := object{
		"pullRequestId": p.Number, "repository": repository(scmtest.Repository), "title": "Merge " + p.Branch, "isDraft": p.Draft,
		"status":    map[scm.Phase]string{scm.Open: "active", scm.Merged: "completed", scm.Closed: "abandoned"}[p.Phase],
		"createdBy": identity(scmtest.Reader), "sourceRefName": "refs/heads/" + p.Branch, "targetRefName": "refs/heads/" + p.Target,
		// This lags for as long as no new merge has been tried.
		"lastMergeSourceCommit": object{"commitId": p.Heads[0]},
	}
	if p.Fork {
		out["forkSource"] = object{"name": out["sourceRefName"], "repository": object{"id": repository(scmtest.Fork)["id"]}}
	}
	return out
}

func iterations(_ *call, p *scmtest.Pull) answer {
	var items []object
	for i, head := range p.Heads {
		items = append(items, object{"id": i + 1, "sourceRefCommit": object{"commitId": head}})
	}
	return list(items)
}

// changed returns the iteration's paths. A path's tracking ID is its index plus one.
func (f *Forge) changed(p *scmtest.Pull, iteration int) []string {
	if iteration < 1 || iteration > len(p.Heads) {
		return nil
	}
	return strings.Split(f.Git(scmtest.Repository, "diff", "--name-only", p.Target+"..."+p.Heads[iteration-1]), "\n")
}

func (f *Forge) changes(c *call, p *scmtest.Pull) answer {
	iteration, _ := strconv.Atoi(c.PathValue("iteration"))
	paths, skip, top := f.changed(p, iteration), c.Int("$skip"), cmp.Or(c.Int("$top"), 100)
	if paths == nil || top > 2000 {
		return c.Reject(http.StatusBadRequest, "no such iteration, or $top is over 2000")
	}
	entries := []object{}
	for i := skip; i < min(skip+top, len(paths)); i++ {
		entries = append(entries, object{"changeTrackingId": i + 1, "item": object{"path": "/" + paths[i]}})
	}
	body := object{"changeEntries": entries}
	if skip+top < len(paths) {
		body["nextSkip"] = skip + top
	}
	return scmtest.OK(body)
}

func (f *Forge) listStatuses(_ *call, p *scmtest.Pull) answer {
	var items []object
	for i, s := range f.statuses[p.Number] {
		items = append(items, object{
			"id": i + 1, "state": s.State, "description": s.Description, "targetUrl": s.URL,
			"iterationId": s.Iteration, "context": s.Context, "createdBy": identity(scmtest.Bot),
		})
	}
	return list(items)
}

func (f *Forge) createStatus(c *call, p *scmtest.Pull) answer {
	var in status
	err := cmp.Or(c.Decode(&in), scmtest.Length("context.name", in.Context.Name, 1, 128),
		scmtest.OneOf("state", in.State, "notSet", "pending", "succeeded", "failed", "error", "notApplicable"))
	if err != nil {
		return c.Reject(http.StatusBadRequest, err)
	}
	if in.Iteration < 1 || in.Iteration > len(p.Heads) {
		return c.Reject(http.StatusBadRequest, "the status names no iteration, so no push would reset it")
	}
	f.statuses[p.Number] = append(f.statuses[p.Number], in)
	return scmtest.OK(in)
}

func (f *Forge) status(p *scmtest.Pull, commit string) (shown scmtest.Shown) {
	for _, s := range f.statuses[p.Number] {
		switch name := path.Join(s.Context.Genre, s.Context.Name); {
		case p.Heads[s.Iteration-1] != commit:
		case name == scm.BootCheckName:
			shown.Boot = s.State
		case name == scm.CheckName:
			shown.State, shown.Title, shown.URL = s.State, s.Description, s.URL
		}
	}
	return shown
}

// comment is the first, and here the only, comment of its thread.
func comment(n *scmtest.Note) object {
	at := n.Made.UTC().Format(time.RFC3339Nano)
	return object{"id": 1, "author": identity(n.Author), "content": n.Body, "publishedDate": at, "lastContentUpdatedDate": at}
}

func listThreads(_ *call, p *scmtest.Pull) answer {
	var items []object
	for _, n := range p.Notes {
		items = append(items, object{"id": n.ID, "comments": []object{comment(n)}})
	}
	return list(items)
}

func (f *Forge) createThread(c *call, p *scmtest.Pull) answer {
	type position struct{ Line, Offset int }
	var in struct {
		Comments      [1]struct{ Content, CommentType string }
		ThreadContext struct {
			FilePath                     string
			RightFileStart, RightFileEnd position
		}
		PullRequestThreadContext struct {
			ChangeTrackingID int
			IterationContext struct{ FirstComparingIteration, SecondComparingIteration int }
		}
	}
	if err := cmp.Or(c.Decode(&in), scmtest.Length("content", in.Comments[0].Content, 1, 150_000)); err != nil {
		return c.Reject(http.StatusBadRequest, err)
	}
	at, change := in.ThreadContext, in.PullRequestThreadContext
	file, rooted := strings.CutPrefix(at.FilePath, "/")
	if at.FilePath != "" {
		tracking := slices.Index(f.changed(p, change.IterationContext.SecondComparingIteration), file) + 1
		if !rooted || tracking == 0 || change.ChangeTrackingID != tracking || min(at.RightFileStart.Line, at.RightFileStart.Offset, at.RightFileEnd.Offset) < 1 {
			return c.Reject(http.StatusBadRequest, "the thread's context is not a place in the iteration")
		}
	}
	n := f.AddNote(p, scmtest.Note{Author: scmtest.Bot, Body: in.Comments[0].Content, Path: file, Line: at.RightFileStart.Line})
	return scmtest.OK(object{"id": n.ID})
}

func updateComment(c *call, p *scmtest.Pull) answer {
	var in struct{ Content string }
	if err := cmp.Or(c.Decode(&in), scmtest.Length("content", in.Content, 1, 150_000)); err != nil {
		return c.Reject(http.StatusBadRequest, err)
	}
	return c.EditNote(p, in.Content, comment)
}

func (f *Forge) webhook(action scmtest.Action, p *scmtest.Pull, _ scmtest.Person) scmtest.Webhook {
	event, resource := "git.pullrequest.updated", pull(p)
	switch action {
	case scmtest.Opened:
		event = "git.pullrequest.created"
	case scmtest.Commented:
		event, resource = "ms.vss-code.git-pullrequest-comment-event", object{"pullRequest": resource, "comment": comment(p.Notes[len(p.Notes)-1])}
	}
	req := http.Request{Header: scmtest.Header("Content-Type", "application/json; charset=utf-8")}
	req.SetBasicAuth("certus", webhookSecret)
	return scmtest.Webhook{Header: req.Header, Body: f.JSON(object{"id": rand.Text(), "eventType": event, "resource": resource})}
}
