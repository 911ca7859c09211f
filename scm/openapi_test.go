package scm_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"certus/scm"
	"certus/scm/github"
	"certus/scm/github/githubtest"
	"certus/scm/scmtest"
)

const openAPIVersion = "24.0.0"

// githubOperations lists every operation that Certus uses.
var githubOperations = []string{
	"GET /app/hook/deliveries",
	"GET /repos/{owner}/{repo}/check-runs/{check_run_id}/annotations",
	"GET /repos/{owner}/{repo}/collaborators/{username}/permission",
	"GET /repos/{owner}/{repo}/commits/{ref}/check-runs",
	"GET /repos/{owner}/{repo}/git/ref/{ref}",
	"GET /repos/{owner}/{repo}/issues/{issue_number}/comments",
	"GET /repos/{owner}/{repo}/issues/{issue_number}/events",
	"GET /repos/{owner}/{repo}/pulls/{pull_number}",
	"PATCH /repos/{owner}/{repo}/check-runs/{check_run_id}",
	"POST /app-manifests/{code}/conversions",
	"POST /app/hook/deliveries/{delivery_id}/attempts",
	"POST /app/installations/{installation_id}/access_tokens",
	"POST /repos/{owner}/{repo}/check-runs",
	"POST /repos/{owner}/{repo}/issues/{issue_number}/comments",
}

func TestGitHubRequestsMatchItsOpenAPIDescription(t *testing.T) {
	f, forge := onGitHub(t)
	useEveryOperation(f, forge)
	doc := githubDescription(f)
	used := map[string]bool{}
	for _, req := range f.Requests() {
		operation, err := validate(doc, req)
		if err != nil {
			t.Errorf("%s %s %.300s: %.600v", req.Method, req.URL, req.Body, err)
		}
		used[operation] = true
	}
	if got := slices.Sorted(maps.Keys(used)); !slices.Equal(got, githubOperations) {
		t.Errorf("the operations used are %q", got)
	}
	bad := scmtest.Request{Method: http.MethodPatch, URL: "/api/v3/repos/acme/shop/check-runs/1", Header: scmtest.Header(), Body: []byte(`{"conclusion":"canceled"}`)}
	if _, err := validate(doc, bad); err == nil {
		t.Error("the validator passes a conclusion that GitHub does not have")
	}
}

func useEveryOperation(f *fixture, forge *githubtest.Forge) {
	f.open(scmtest.Proposal{})
	labelled := forge.Label(1, scmtest.Writer, "refactor")
	pr := f.read(labelled)
	_, _, err := f.platform.Remotes(f.Context(), pr)
	f.must(err)
	f.publish(pr, check(0, scm.Running))
	for n, state := range []scm.State{scm.Passed, scm.Failed, scm.Held, scm.Blocked, scm.Skipped, scm.Canceled} {
		final := annotated(check(n+1, state), 60)
		final.Boot = &scm.BootCheck{State: scm.Passed, Title: "started"}
		f.publish(pr, check(n+1, scm.Queued), check(n+1, scm.Running), final)
	}
	f.Inject(scmtest.Fault{Method: http.MethodPatch, Status: http.StatusBadGateway, Applied: true})
	if resumed := annotated(check(9, scm.Failed), 1); f.platform.Publish(f.Context(), pr, resumed) != nil {
		f.publish(pr, resumed)
	}
	f.must(f.platform.Reply(f.Context(), pr.Ref, scm.Command{Comment: "1"}, "Done."))
	_, created, _ := forge.Enqueue(1)
	f.read(created)
	forge.LogDelivery(labelled, 0)
	_, err = f.platform.(*github.Platform).Recover(f.Context(), time.Time{})
	f.must(err)

	setup, err := github.NewSetup(github.SetupOptions{APIURL: forge.Options().APIURL, PublicURL: "https://certus.example.com", Token: "t", Save: func(github.Credentials) error { return nil }})
	f.must(err)
	page := httptest.NewRecorder()
	setup.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/setup/?token=t&organisation=", nil))
	state := regexp.MustCompile(`state=\w+`).FindString(page.Body.String())
	setup.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/setup/created?code="+githubtest.ManifestCode+"&"+state, nil))
}

// githubDescription loads the parts of GitHub's description that Certus uses,
// from a package that npm installs once into the user's cache.
func githubDescription(f *fixture) *openapi3.T {
	cache, err := os.UserCacheDir()
	f.must(err)
	file := filepath.Join(cache, "certus-test", "octokit-openapi-"+openAPIVersion+".json")
	if _, err := os.Stat(file); err != nil {
		f.must(os.MkdirAll(filepath.Dir(file), 0o755))
		// The package is far larger than the one file wanted.
		dir, err := os.MkdirTemp(filepath.Dir(file), "npm")
		f.must(err)
		defer os.RemoveAll(dir)
		if out, err := exec.Command("npm", "install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund", "@octokit/openapi@"+openAPIVersion).CombinedOutput(); err != nil {
			f.Fatalf("npm install @octokit/openapi: %v\n%s", err, out)
		}
		f.must(os.Rename(filepath.Join(dir, "node_modules/@octokit/openapi/generated/api.github.com.json"), file))
	}
	data, err := os.ReadFile(file)
	f.must(err)
	var whole struct {
		Paths      map[string]map[string]json.RawMessage
		Components struct {
			Parameters json.RawMessage `json:"parameters"`
			Schemas    json.RawMessage `json:"schemas"`
		}
	}
	f.must(json.Unmarshal(data, &whole))
	paths := map[string]map[string]any{}
	for _, name := range githubOperations {
		method, path, _ := strings.Cut(name, " ")
		var operation struct {
			Parameters  json.RawMessage `json:"parameters,omitempty"`
			RequestBody json.RawMessage `json:"requestBody,omitempty"`
		}
		f.must(json.Unmarshal(whole.Paths[path][strings.ToLower(method)], &operation))
		if paths[path] == nil {
			paths[path] = map[string]any{}
		}
		paths[path][strings.ToLower(method)] = operation
	}
	data, err = json.Marshal(map[string]any{"openapi": "3.0.3", "paths": paths, "components": whole.Components})
	f.must(err)
	doc, err := openapi3.NewLoader().LoadFromData(data)
	f.must(err)
	return doc
}

func validate(doc *openapi3.T, sent scmtest.Request) (operation string, err error) {
	req := httptest.NewRequest(sent.Method, strings.TrimPrefix(sent.URL, "/api/v3"), bytes.NewReader(sent.Body))
	req.Header = sent.Header
	for path, item := range doc.Paths.Map() {
		// A ref may hold slashes.
		pattern := regexp.MustCompile("^" + strings.NewReplacer("{ref}", "(?P<ref>.+)", "{", "(?P<", "}", ">[^/]+)").Replace(path) + "$")
		match, op := pattern.FindStringSubmatch(req.URL.Path), item.GetOperation(req.Method)
		if match == nil || op == nil {
			continue
		}
		params := map[string]string{}
		for i, name := range pattern.SubexpNames() {
			params[name] = match[i]
		}
		for name := range req.URL.Query() {
			if op.Parameters.GetByInAndName(openapi3.ParameterInQuery, name) == nil {
				return "", fmt.Errorf("no query parameter is called %s", name)
			}
		}
		return req.Method + " " + path, openapi3filter.ValidateRequest(req.Context(), &openapi3filter.RequestValidationInput{
			Request: req, PathParams: params, Route: &routers.Route{Spec: doc, Path: path, PathItem: item, Method: req.Method, Operation: op},
		})
	}
	return "", errors.New("no such operation")
}
