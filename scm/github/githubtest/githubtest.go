// Package githubtest is a strict stand-in for GitHub Enterprise Server.
package githubtest

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v4"

	"certus/scm"
	"certus/scm/github"
	"certus/scm/scmtest"
)

const (
	appID          = 7
	installationID = 70
	repositoryID   = 700
	webhookSecret  = "github-webhook-secret"
	api            = "/api/v3"

	// ManifestCode is the code that the manifest flow can exchange, once.
	ManifestCode = "a1b2c3"
)

type (
	object = scmtest.Object
	call   = scmtest.Call
	answer = scmtest.Answer
)

// appKey is shared because making one takes longer than most tests.
var appKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// Forge implements scmtest.Forge.
type Forge struct {
	*scmtest.World
	key *rsa.PrivateKey
	// tokens says of each live token whether it has all the App's permissions.
	tokens     map[string]bool
	runs       []*checkRun
	deliveries []delivery
	redelivery []scmtest.Webhook
	converted  bool
}

// New starts the stand-in, until the test ends.
func New(t testing.TB) *Forge {
	key, err := appKey()
	if err != nil {
		t.Fatal(err)
	}
	f := &Forge{key: key, tokens: map[string]bool{}}
	f.World = scmtest.NewWorld(t, scmtest.Dialect{PullRef: "refs/pull/%d/head", Webhook: f.webhook, Status: f.status, Clone: f.clone})
	f.Handle("POST "+api+"/app-manifests/{code}/conversions", f.convertManifest)
	f.asApp("POST /app/installations/{id}/access_tokens", f.issueToken)
	f.asApp("GET /app/hook/deliveries", f.listDeliveries)
	f.asApp("POST /app/hook/deliveries/{id}/attempts", f.redeliver)
	f.inRepository("GET /pulls/{number}", scmtest.WithPull(func(_ *call, p *scmtest.Pull) answer { return scmtest.OK(f.pull(p)) }))
	f.inRepository("GET /issues/{number}/events", scmtest.WithPull(listEvents))
	f.inRepository("GET /issues/{number}/comments", scmtest.WithPull(listComments))
	f.inRepository("POST /issues/{number}/comments", scmtest.WithPull(f.createComment))
	f.inRepository("GET /collaborators/{login}/permission", permission)
	f.inRepository("GET /git/ref/{ref...}", f.getRef)
	f.inRepository("GET /commits/{sha}/check-runs", f.listRuns)
	f.inRepository("POST /check-runs", f.createRun)
	f.inRepository("PATCH /check-runs/{id}", f.withRun(f.updateRun))
	f.inRepository("GET /check-runs/{id}/annotations", f.withRun(listAnnotations))
	return f
}

// Kind implements scmtest.Forge.
func (*Forge) Kind() scm.Kind { return scm.GitHub }

// Options returns the App's credentials.
func (f *Forge) Options() github.Options {
	key := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(f.key)})
	return github.Options{APIURL: f.URL + api, AppID: appID, PrivateKey: key, WebhookSecret: webhookSecret}
}

// Platform implements scmtest.Forge.
func (f *Forge) Platform() scm.Platform { return f.Connected(github.New(f.Options())) }

// ExpireTokens ends every installation token before its stated time.
func (f *Forge) ExpireTokens() {
	f.Lock()
	defer f.Unlock()
	clear(f.tokens)
}

func (f *Forge) asApp(pattern string, handler func(*call) answer) {
	f.Handle(strings.Replace(pattern, " ", " "+api, 1), func(c *call) answer {
		var claims jwt.RegisteredClaims
		_, err := jwt.ParseWithClaims(strings.TrimPrefix(c.Header.Get("Authorization"), "Bearer "), &claims,
			func(*jwt.Token) (any, error) { return &f.key.PublicKey, nil }, jwt.WithValidMethods([]string{"RS256"}))
		if err != nil || claims.Issuer != strconv.Itoa(appID) || claims.IssuedAt == nil ||
			claims.ExpiresAt == nil || time.Until(claims.ExpiresAt.Time) > 10*time.Minute {
			return scmtest.Deny(http.StatusUnauthorized, "A JSON web token could not be decoded")
		}
		return handler(c)
	})
}

func (f *Forge) inRepository(pattern string, handler func(*call) answer) {
	f.Handle(strings.Replace(pattern, " ", " "+api+"/repos/"+scmtest.Repository, 1), func(c *call) answer {
		_, token, _ := strings.Cut(c.Header.Get("Authorization"), " ")
		full, live := f.tokens[token]
		switch {
		case !live:
			return scmtest.Deny(http.StatusUnauthorized, "Bad credentials")
		case !full:
			return c.Reject(http.StatusForbidden, "Resource not accessible by integration")
		}
		return handler(c)
	})
}

func (f *Forge) issueToken(c *call) answer {
	if c.PathValue("id") != strconv.Itoa(installationID) {
		return scmtest.Deny(http.StatusNotFound, "Not Found")
	}
	var in struct {
		RepositoryIDs []int             `json:"repository_ids"`
		Permissions   map[string]string `json:"permissions"`
	}
	if c.ContentLength > 0 {
		if err := c.Decode(&in); err != nil || len(in.RepositoryIDs) > 0 && in.RepositoryIDs[0] != repositoryID {
			return c.Reject(http.StatusUnprocessableEntity, fmt.Sprint("no such repository, or ", err))
		}
	}
	token := "ghs_" + rand.Text()
	f.tokens[token] = in.Permissions == nil
	return scmtest.Created(object{"token": token, "expires_at": time.Now().Add(time.Hour).UTC().Format(time.RFC3339)})
}

func (f *Forge) clone(path, user, password string) string {
	if _, live := f.tokens[password]; live && user == "x-access-token" && path == scmtest.Repository {
		return path
	}
	return ""
}

func (f *Forge) convertManifest(c *call) answer {
	if c.PathValue("code") != ManifestCode || f.converted {
		return scmtest.Deny(http.StatusNotFound, "Not Found")
	}
	f.converted = true
	return scmtest.Created(object{
		"id": appID, "html_url": f.URL + "/github-apps/certus", "pem": string(f.Options().PrivateKey),
		"webhook_secret": webhookSecret, "client_id": "Iv1.client", "client_secret": "github-client-secret",
	})
}

func account(p scmtest.Person) object {
	if p == scmtest.Bot {
		return object{"id": p, "login": "certus[bot]", "type": "Bot"}
	}
	return object{"id": p, "login": p.String(), "type": "User"}
}

func repository(fork bool) object {
	if fork {
		return object{"id": repositoryID + 1, "full_name": scmtest.Fork}
	}
	return object{"id": repositoryID, "full_name": scmtest.Repository}
}

func (f *Forge) pull(p *scmtest.Pull) object {
	state, labels := "closed", []object{}
	if p.Phase == scm.Open {
		state = "open"
	}
	for _, l := range p.Labels {
		labels = append(labels, object{"name": l.Name})
	}
	return object{
		"number": p.Number, "state": state, "merged": p.Phase == scm.Merged, "draft": p.Draft, "labels": labels,
		"title": "Merge " + p.Branch, "body": nil, "user": account(scmtest.Reader),
		"html_url": fmt.Sprintf("%s/%s/pull/%d", f.URL, scmtest.Repository, p.Number),
		"head":     object{"sha": p.Head(), "ref": p.Branch, "repo": repository(p.Fork)},
		"base":     object{"ref": p.Target, "repo": repository(false)},
	}
}

// page returns the requested page of a list, and links the next.
func page(c *call, parameter string, items []object) []object {
	items, next := scmtest.Page(items, c.Int(parameter), min(cmp.Or(c.Int("per_page"), 30), 100))
	if next > 0 {
		c.Out.Set("Link", fmt.Sprintf(`<%s>; rel="next"`, c.With(parameter, next)))
	}
	return items
}

func listEvents(c *call, p *scmtest.Pull) answer {
	var events []object
	for _, l := range p.Labels {
		events = append(events, object{"event": "labeled", "actor": account(l.By), "label": object{"name": l.Name}})
	}
	return scmtest.OK(page(c, "page", events))
}

func comment(n *scmtest.Note) object {
	return object{"id": n.ID, "body": n.Body, "user": account(n.Author)}
}

func listComments(c *call, p *scmtest.Pull) answer {
	var comments []object
	for _, n := range p.Notes {
		comments = append(comments, comment(n))
	}
	return scmtest.OK(page(c, "page", comments))
}

func (f *Forge) createComment(c *call, p *scmtest.Pull) answer {
	var in struct{ Body string }
	if err := cmp.Or(c.Decode(&in), scmtest.Length("body", in.Body, 1, 65_536)); err != nil {
		return c.Reject(http.StatusUnprocessableEntity, err)
	}
	return scmtest.Created(comment(f.AddNote(p, scmtest.Note{Author: scmtest.Bot, Body: in.Body})))
}

func permission(c *call) answer {
	switch c.PathValue("login") {
	case scmtest.Writer.String():
		return scmtest.OK(object{"permission": "write", "role_name": "maintain", "user": account(scmtest.Writer)})
	case scmtest.Reader.String():
		return scmtest.OK(object{"permission": "read", "role_name": "triage", "user": account(scmtest.Reader)})
	}
	return scmtest.Deny(http.StatusNotFound, "not a user")
}

func (f *Forge) getRef(c *call) answer {
	ref := "refs/" + c.PathValue("ref")
	if sha := f.Commit(scmtest.Repository, ref); sha != "" {
		return scmtest.OK(object{"ref": ref, "object": object{"type": "commit", "sha": sha}})
	}
	return scmtest.Deny(http.StatusNotFound, "Not Found")
}
