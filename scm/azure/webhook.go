package azure

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"certus/scm"
	"certus/scm/internal/rest"
)

// Parse implements scm.Platform.
func (p *Platform) Parse(header http.Header, body []byte) (scm.Event, error) {
	if _, password, _ := (&http.Request{Header: header}).BasicAuth(); !rest.Matches(password, p.opts.WebhookSecret) {
		return scm.Event{}, scm.ErrUnauthenticated
	}
	var in struct {
		ID, EventType string
		Resource      json.RawMessage
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return scm.Event{}, fmt.Errorf("%w: %w", scm.ErrMalformed, err)
	}
	event, pr, err := translate(in.EventType, in.Resource)
	if err != nil {
		return scm.Event{}, fmt.Errorf("%w: %w", scm.ErrMalformed, err)
	}
	// Azure does not promise that a retry keeps its ID. A change does no harm
	// when repeated, but a command does, so that is known by its comment.
	event.Delivery = rest.Fingerprint(in.ID, in.Resource)
	if event.Command != nil {
		event.Delivery = fmt.Sprintf("%s/%d/%s", pr.Repository.ID, pr.PullRequestID, event.Command.Comment)
	}
	if event.Effect == scm.Ignore {
		return event, nil
	}
	if pr.Repository.ID == "" || pr.PullRequestID <= 0 {
		return scm.Event{}, fmt.Errorf(`%w: it names no repository or pull request; set "Resource details to send" to All`, scm.ErrMalformed)
	}
	event.Ref = scm.Ref{Repository: pr.Repository.neutral(), Number: pr.PullRequestID}
	return event, nil
}

func translate(name string, resource []byte) (scm.Event, pullRequest, error) {
	var in struct {
		PullRequest pullRequest
		Comment     struct {
			ID                                    int
			Author                                identity
			Content                               string
			PublishedDate, LastContentUpdatedDate time.Time
		}
	}
	switch name {
	case "git.pullrequest.created", "git.pullrequest.updated":
		err := json.Unmarshal(resource, &in.PullRequest)
		return scm.Event{Effect: scm.Changed}, in.PullRequest, err
	case "ms.vss-code.git-pullrequest-comment-event":
		if err := json.Unmarshal(resource, &in); err != nil {
			return scm.Event{}, in.PullRequest, err
		}
		// A comment's ID counts only within its thread, and an edit sends this event too.
		c := in.Comment
		command := scm.ParseCommand(fmt.Sprintf("%d-%d", c.PublishedDate.UnixMicro(), c.ID), c.Content)
		if command != nil && !c.LastContentUpdatedDate.After(c.PublishedDate) {
			command.Written = c.PublishedDate
			return scm.Event{Effect: scm.Commanded, Sender: c.Author.user(), Command: command}, in.PullRequest, nil
		}
	}
	return scm.Event{Effect: scm.Ignore}, in.PullRequest, nil
}
