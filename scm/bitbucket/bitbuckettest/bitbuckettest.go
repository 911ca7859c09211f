// Package bitbuckettest is a strict stand-in for Bitbucket Cloud.
package bitbuckettest

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"certus/scm"
	"certus/scm/bitbucket"
	"certus/scm/scmtest"
)

const (
	accessToken   = "bitbucket-access-token"
	webhookSecret = "bitbucket-webhook-secret"

	// Email and APIToken are the other way in, as an account that is no admin.
	Email    = "certus@example.com"
	APIToken = "bitbucket-api-token"
)

type (
	object = scmtest.Object
	call   = scmtest.Call
	answer = scmtest.Answer
)

type build struct {
	Key         string `json:"key"`
	Name        string `json:"name"`
	State       string `json:"state"`
	Description string `json:"description"`
	URL         string `json:"url"`
	RefName     string `json:"refname"`
}

type buildKey struct{ repository, commit, key string }

// Forge implements scmtest.Forge.
type Forge struct {
	*scmtest.World
	builds map[buildKey]build
}

// New starts the stand-in, until the test ends.
func New(t testing.TB) *Forge {
	f := &Forge{builds: map[buildKey]build{}}
	f.World = scmtest.NewWorld(t, scmtest.Dialect{Webhook: f.webhook, Status: f.status, Clone: clone})
	pulls, commit := "/repositories/"+scmtest.Repository+"/pullrequests", "/repositories/{workspace}/shop/commit/{sha}"
	f.route("GET /user", currentUser)
	f.route("GET /workspaces/acme/permissions/repositories/shop", permissions)
	f.route("GET "+pulls, f.listPulls)
	f.route("GET "+pulls+"/{number}", scmtest.WithPull(func(_ *call, p *scmtest.Pull) answer { return scmtest.OK(f.pull(p)) }))
	f.route("GET "+pulls+"/{number}/comments", scmtest.WithPull(listComments))
	f.route("POST "+pulls+"/{number}/comments", scmtest.WithPull(f.writeComment))
	f.route("PUT "+pulls+"/{number}/comments/{id}", scmtest.WithPull(f.writeComment))
	f.route("GET "+commit, f.withCommit(func(_ *call, at buildKey) answer { return scmtest.OK(object{"hash": at.commit}) }))
	f.route("GET "+commit+"/statuses/build/{key}", f.withCommit(f.getBuild))
	f.route("POST "+commit+"/statuses/build", f.withCommit(f.setBuild))
	return f
}

// Kind implements scmtest.Forge.
func (*Forge) Kind() scm.Kind { return scm.Bitbucket }

// Options returns the stand-in's addresses, and an admin's access token.
func (f *Forge) Options() bitbucket.Options {
	return bitbucket.Options{APIURL: f.URL + "/2.0", GitURL: f.URL, Token: accessToken, WebhookSecret: webhookSecret}
}

// Platform implements scmtest.Forge.
func (f *Forge) Platform() scm.Platform { return f.Connected(bitbucket.New(f.Options())) }

func byAPIToken(c *call) bool {
	user, password, _ := c.BasicAuth()
	return user == Email && password == APIToken
}

func (f *Forge) route(pattern string, handler func(*call) answer) {
	f.Handle(strings.Replace(pattern, " ", " /2.0", 1), func(c *call) answer {
		if c.Header.Get("Authorization") != "Bearer "+accessToken && !byAPIToken(c) {
			return scmtest.Deny(http.StatusUnauthorized, "Token is invalid or expired")
		}
		return handler(c)
	})
}

func clone(path, user, password string) string {
	known := user == "x-token-auth" && password == accessToken || user == "x-bitbucket-api-token-auth" && password == APIToken
	if known && (path == scmtest.Repository || path == scmtest.Fork) {
		return path
	}
	return ""
}

// UUID returns a person's UUID.
func UUID(p scmtest.Person) string { return fmt.Sprintf("{00000000-0000-4000-8000-%012d}", p) }

// account gives everybody the same nickname, as Bitbucket allows.
func account(p scmtest.Person) object {
	return object{"uuid": UUID(p), "nickname": "sam", "type": "user"}
}

func currentUser(c *call) answer {
	if !byAPIToken(c) {
		return c.Reject(http.StatusForbidden, "This API is not accessible by this authentication mechanism")
	}
	return scmtest.OK(account(scmtest.Bot))
}

func page(c *call, items []object, most int) answer {
	size := cmp.Or(c.Int("pagelen"), 10)
	if size > most {
		return c.Reject(http.StatusBadRequest, "Invalid pagelen")
	}
	values, next := scmtest.Page(items, c.Int("page"), size)
	body := object{"values": values}
	if next > 0 {
		body["next"] = c.With("page", next)
	}
	return scmtest.OK(body)
}

func permissions(c *call) answer {
	if byAPIToken(c) {
		return scmtest.Deny(http.StatusForbidden, "You must be an admin of this repository")
	}
	var grants []object
	for person, permission := range map[scmtest.Person]string{scmtest.Writer: "write", scmtest.Reader: "read"} {
		if c.URL.Query().Get("q") == fmt.Sprintf("user.uuid=%q", UUID(person)) {
			grants = append(grants, object{"permission": permission, "user": account(person)})
		}
	}
	return page(c, grants, 100)
}

func repository(name string) object {
	return object{"full_name": name, "uuid": fmt.Sprintf("{11111111-0000-4000-8000-%012d}", len(name))}
}

func source(p *scmtest.Pull) string {
	if p.Fork {
		return scmtest.Fork
	}
	return scmtest.Repository
}

func (f *Forge) pull(p *scmtest.Pull) object {
	return object{
		"id": p.Number, "title": "Merge " + p.Branch, "description": "", "draft": p.Draft, "author": account(scmtest.Reader),
		"state":       map[scm.Phase]string{scm.Open: "OPEN", scm.Merged: "MERGED", scm.Closed: "DECLINED"}[p.Phase],
		"links":       object{"html": object{"href": fmt.Sprintf("%s/%s/pull-requests/%d", f.URL, scmtest.Repository, p.Number)}},
		"source":      object{"branch": object{"name": p.Branch}, "commit": object{"hash": p.Head()[:12]}, "repository": repository(source(p))},
		"destination": object{"branch": object{"name": p.Target}, "repository": repository(scmtest.Repository)},
	}
}

func (f *Forge) listPulls(c *call) answer {
	var open []object
	for _, p := range f.Pulls {
		if p.Phase == scm.Open {
			open = append(open, f.pull(p))
		}
	}
	return page(c, open, 50)
}

func comment(n *scmtest.Note) object {
	return object{"id": n.ID, "content": object{"raw": n.Body}, "user": account(n.Author), "deleted": false}
}

func listComments(c *call, p *scmtest.Pull) answer {
	var list []object
	for _, n := range p.Notes {
		item := comment(n)
		if n.Author == scmtest.Bot && !byAPIToken(c) {
			item["user"] = object{"uuid": UUID(n.Author), "type": "app_user"}
		}
		list = append(list, item)
	}
	return page(c, list, 100)
}

func (f *Forge) writeComment(c *call, p *scmtest.Pull) answer {
	var in struct {
		Content struct{ Raw string }
		Inline  struct {
			Path string
			To   int
		}
	}
	if err := cmp.Or(c.Decode(&in), scmtest.Length("content.raw", in.Content.Raw, 1, 32_768)); err != nil {
		return c.Reject(http.StatusBadRequest, err)
	}
	if c.Method == http.MethodPut {
		return c.EditNote(p, in.Content.Raw, comment)
	}
	if in.Inline.Path != "" && !f.Adds(p, in.Inline.Path, in.Inline.To) {
		return c.Reject(http.StatusBadRequest, "the line is not in the diff")
	}
	return scmtest.Created(comment(f.AddNote(p, scmtest.Note{Author: scmtest.Bot, Body: in.Content.Raw, Path: in.Inline.Path, Line: in.Inline.To})))
}

func (f *Forge) withCommit(handler func(*call, buildKey) answer) func(*call) answer {
	return func(c *call) answer {
		name := c.PathValue("workspace") + "/shop"
		sha := f.Commit(name, c.PathValue("sha"))
		if sha == "" {
			return scmtest.Deny(http.StatusNotFound, "Commit not found")
		}
		return handler(c, buildKey{name, sha, c.PathValue("key")})
	}
}

func (f *Forge) getBuild(_ *call, at buildKey) answer {
	if b, ok := f.builds[at]; ok {
		return scmtest.OK(b)
	}
	return scmtest.Deny(http.StatusNotFound, "No such build")
}

func (f *Forge) setBuild(c *call, at buildKey) answer {
	var in build
	err := cmp.Or(c.Decode(&in), scmtest.Length("key", in.Key, 1, 40), scmtest.Length("name", in.Name, 0, 255),
		scmtest.Length("url", in.URL, 1, 450), scmtest.OneOf("state", in.State, "INPROGRESS", "SUCCESSFUL", "FAILED", "STOPPED"))
	if err != nil {
		return c.Reject(http.StatusBadRequest, err)
	}
	at.key = in.Key
	f.builds[at] = in
	return scmtest.Created(in)
}

// status counts only a build that is in the source repository and names the source branch.
func (f *Forge) status(p *scmtest.Pull, commit string) (shown scmtest.Shown) {
	for at, b := range f.builds {
		switch {
		case at.repository != source(p) || at.commit != commit || b.RefName != p.Branch:
		case b.Name == scm.BootCheckName:
			shown.Boot = b.State
		default:
			shown.State, shown.Title, shown.URL = b.State, b.Description, b.URL
		}
	}
	return shown
}

func (f *Forge) webhook(action scmtest.Action, p *scmtest.Pull, by scmtest.Person) scmtest.Webhook {
	pull := f.pull(p)
	pull["updated_on"] = fmt.Sprintf("2026-01-02T03:04:05.%06d+00:00", f.NextID())
	payload := object{"actor": account(by), "repository": repository(scmtest.Repository), "pullrequest": pull}
	if action == scmtest.Commented {
		payload["comment"] = comment(p.Notes[len(p.Notes)-1])
	}
	event := cmp.Or(map[scmtest.Action]string{
		scmtest.Opened: "created", scmtest.Closed: "rejected", scmtest.Merged: "fulfilled", scmtest.Commented: "comment_created",
	}[action], "updated")
	body := f.JSON(payload)
	return scmtest.Webhook{Body: body, Header: scmtest.Header("X-Event-Key", "pullrequest:"+event, "X-Request-UUID", rand.Text(),
		"X-Hub-Signature", fmt.Sprintf("sha256=%x", scmtest.Sign([]byte(webhookSecret), body)))}
}
