// Package conversation publishes a check on a platform that has only statuses
// and comments. One comment, edited in place, holds the report. It also records
// which run it shows, so a retry or a late result needs no other memory.
package conversation

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"certus/scm"
	"certus/scm/internal/markdown"
)

// MaxInline bounds the inline comments of one check. The report lists the rest.
const MaxInline = 25

// maxTitleBytes is GitLab's limit on a description, the tightest of them.
const maxTitleBytes = 255

// Comment is one of Certus's own comments.
type Comment struct{ ID, Body string }

// Status is one named status on the pull request's head.
type Status struct {
	Name       string
	State      scm.State
	Title, URL string
	// OnlyToFinish leaves anything but an unfinished status as it is.
	OnlyToFinish bool
}

// Thread is the comments of one repository's pull requests.
type Thread interface {
	// Comments returns, oldest first, those that Certus's account wrote.
	Comments(ctx context.Context, number int) ([]Comment, error)
	Post(ctx context.Context, number int, body string) error
}

// Page is one pull request, at the head that the check is about.
type Page interface {
	Thread
	Edit(ctx context.Context, id, body string) error
	// PostInline does nothing where the diff has no place for the annotation.
	PostInline(ctx context.Context, at scm.Annotation, body string) error
	// SetStatus is safe to repeat.
	SetStatus(ctx context.Context, status Status) error
	// Siblings returns the open pull requests that would share this one's status.
	Siblings(ctx context.Context) ([]int, error)
}

// Reply implements scm.Platform's method.
func Reply(ctx context.Context, thread Thread, number int, to scm.Command, text string) error {
	mark := "reply " + to.Comment
	if own, err := thread.Comments(ctx, number); err != nil || has(own, mark) {
		return err
	}
	return thread.Post(ctx, number, marked("**Certus:** "+markdown.Text(text, 2000), mark))
}

// Publish implements scm.Platform's method.
func Publish(ctx context.Context, page Page, pr scm.PullRequest, check scm.Check) error {
	own, err := page.Comments(ctx, pr.Number)
	if err != nil {
		return err
	}
	last, found := findSummary(own)
	switch started := check.Started.UnixMicro(); {
	case found && last.started > started:
		if last.head == pr.Head || !check.State.Final() {
			return nil
		}
		// A newer commit has the comment, but this one's status must not run for ever.
		return page.SetStatus(ctx, Status{scm.CheckName, check.State, markdown.Line(check.Title, maxTitleBytes), check.URL, true})
	case found && last.started == started && last.final && !check.State.Final():
		return nil
	}

	shown, err := holdForRivals(ctx, page, pr, check)
	if err != nil {
		return err
	}
	// The comment goes first: once it names this run, no older one can post.
	var commentErr error
	if body := summaryBody(pr.Head, shown, check); !found {
		commentErr = page.Post(ctx, pr.Number, body)
	} else if body != strings.TrimSpace(last.Body) {
		commentErr = page.Edit(ctx, last.ID, body)
	}
	if _, retry := scm.RetryAfter(commentErr); retry {
		return commentErr
	}
	// A refused comment, as on a locked discussion, must not cost the status.
	if err := errors.Join(commentErr, setStatuses(ctx, page, shown)); err != nil {
		return err
	}
	return postInline(ctx, page, own, check.Annotations)
}

func holdForRivals(ctx context.Context, page Page, pr scm.PullRequest, check scm.Check) (scm.Check, error) {
	if !check.State.Permits() {
		return check, nil
	}
	siblings, err := page.Siblings(ctx)
	if err != nil {
		return check, err
	}
	for _, number := range siblings {
		theirs, err := page.Comments(ctx, number)
		if err != nil {
			return check, err
		}
		if s, ok := findSummary(theirs); ok && s.head == pr.Head && !s.permits {
			return check.HeldFor(number), nil
		}
	}
	return check, nil
}

// setStatuses sets the boot check first, so that BLOCKED never opens the gate
// ahead of the check that is to hold it.
func setStatuses(ctx context.Context, page Page, check scm.Check) error {
	set := func(name string, state scm.State, title string) error {
		return page.SetStatus(ctx, Status{Name: name, State: state, Title: markdown.Line(title, maxTitleBytes), URL: check.URL})
	}
	if check.Boot != nil {
		if err := set(scm.BootCheckName, check.Boot.State, check.Boot.Title); err != nil {
			return err
		}
	}
	return set(scm.CheckName, check.State, check.Title)
}

func postInline(ctx context.Context, page Page, own []Comment, annotations []scm.Annotation) error {
	seen, count := map[string]int{}, 0
	for _, a := range annotations {
		if !a.Added || a.Level == scm.Notice {
			continue
		}
		if count++; count > MaxInline {
			break
		}
		// Lines are left out, so that a push which moves a finding does not repeat it.
		digest := fmt.Sprintf("%.8x", sha256.Sum256([]byte(a.Path+"\x00"+a.Title+"\x00"+a.Message)))
		seen[digest]++
		mark := fmt.Sprintf("inline %s %d", digest, seen[digest])
		if has(own, mark) {
			continue
		}
		body := fmt.Sprintf("**Certus:** %s\n\n%s", markdown.Text(a.Title, 255), markdown.Text(a.Message, 2000))
		if err := page.PostInline(ctx, a, marked(body, mark)); err != nil {
			return err
		}
	}
	return nil
}
