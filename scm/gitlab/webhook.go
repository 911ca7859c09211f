package gitlab

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"certus/scm"
	"certus/scm/internal/rest"
)

// payload holds what Certus reads of any event. The library's own types
// fail on the times and numbers that some versions of GitLab send.
type payload struct {
	User struct {
		ID       int64  `json:"id"`
		Username string `json:"username"`
	} `json:"user"`
	Project struct {
		ID   int64  `json:"id"`
		Path string `json:"path_with_namespace"`
	} `json:"project"`
	Object struct {
		ID           int64               `json:"id"`
		IID          int                 `json:"iid"`
		Action       string              `json:"action"`
		Note         string              `json:"note"`
		NoteableType string              `json:"noteable_type"` //nolint:misspell // GitLab spells it so.
		System       bool                `json:"system"`
		SHA          string              `json:"sha"`
		Source       json.RawMessage     `json:"source"` // a word for a pipeline, a project for a merge request
		Status       string              `json:"status"`
		LastCommit   struct{ ID string } `json:"last_commit"`
	} `json:"object_attributes"`
	MergeRequest struct {
		IID             int   `json:"iid"`
		TargetProjectID int64 `json:"target_project_id"`
	} `json:"merge_request"`
}

// Parse implements scm.Platform.
func (p *Platform) Parse(header http.Header, body []byte) (scm.Event, error) {
	if !p.authentic(header, body) {
		return scm.Event{}, scm.ErrUnauthenticated
	}
	name := header.Get("X-Gitlab-Event")
	event := scm.Event{Delivery: cmp.Or(header.Get("Idempotency-Key"), rest.Fingerprint(name, body)), Effect: scm.Ignore}
	if name != "Merge Request Hook" && name != "Note Hook" && name != "Pipeline Hook" {
		return event, nil
	}
	var in payload
	if err := json.Unmarshal(body, &in); err != nil {
		return scm.Event{}, fmt.Errorf("%w: %w", scm.ErrMalformed, err)
	}
	switch o := in.Object; {
	// An update does not reliably say what changed, so every one counts.
	case name == "Merge Request Hook" && slices.Contains([]string{"open", "reopen", "update", "close", "merge"}, o.Action):
		event.Effect, event.Ref.Number, event.Head = scm.Changed, o.IID, o.LastCommit.ID
	// Older versions send no action, and no event for an edit.
	case name == "Note Hook" && o.NoteableType == "MergeRequest" && !o.System && cmp.Or(o.Action, "create") == "create":
		if event.Command = scm.ParseCommand(id(o.ID), o.Note); event.Command == nil {
			return event, nil
		}
		event.Effect, event.Ref.Number = scm.Commanded, in.MergeRequest.IID
	// A pipeline that lacked Certus's job could succeed or be skipped, and let a FAILED change merge.
	case name == "Pipeline Hook" && string(o.Source) != `"external"` && slices.Contains([]string{"pending", "running", "success", "skipped"}, o.Status):
		event.Effect, event.Head = scm.Republish, o.SHA
		if source := strings.Trim(string(o.Source), `"`); source == fromWeb || source == fromRequest {
			event.Pipeline = o.ID
		}
		if in.MergeRequest.TargetProjectID == in.Project.ID {
			event.Ref.Number = in.MergeRequest.IID
		}
	default:
		return event, nil
	}
	if in.Project.ID == 0 || event.Ref.Number <= 0 && (event.Effect != scm.Republish || !scm.IsHash(event.Head)) {
		return scm.Event{}, fmt.Errorf("%w: it names no project or merge request", scm.ErrMalformed)
	}
	event.Ref.Repository = scm.Repository{Platform: scm.GitLab, ID: id(in.Project.ID), Name: in.Project.Path}
	event.Sender = scm.User{ID: id(in.User.ID), Login: in.User.Username}
	return event, nil
}

// authentic accepts the secret itself or, for a signing token, a Standard
// Webhooks signature made in the last few minutes.
func (p *Platform) authentic(header http.Header, body []byte) bool {
	if rest.Matches(header.Get("X-Gitlab-Token"), p.opts.WebhookSecret) {
		return true
	}
	secret := string(p.opts.WebhookSecret)
	verifier, err := standardwebhooks.NewWebhook(secret)
	return strings.HasPrefix(secret, "whsec_") && err == nil && verifier.Verify(body, header) == nil
}
