package github

import (
	"context"
	"slices"
	"time"

	gh "github.com/google/go-github/v60/github"
)

// maxAttempts stops Recover from asking for ever for what cannot be delivered.
const maxAttempts = 5

// Recover asks GitHub, which never retries by itself, to send again each
// webhook since the given time that Certus wants and has not accepted. It
// returns how many it asked for. GitHub keeps deliveries for three days.
func (p *Platform) Recover(ctx context.Context, since time.Time) (int, error) {
	deliveries, err := p.deliveries(ctx, since)
	if err != nil {
		return 0, err
	}
	accepted, attempts := map[string]bool{}, map[string]int{}
	for _, d := range deliveries {
		attempts[d.GetGUID()]++
		if d.GetStatusCode()/100 == 2 {
			accepted[d.GetGUID()] = true
		}
	}
	asked := map[string]bool{}
	for _, d := range slices.Backward(deliveries) {
		guid := d.GetGUID()
		if accepted[guid] || asked[guid] || attempts[guid] >= maxAttempts || !wanted(d.GetEvent(), d.GetAction()) {
			continue
		}
		// GitHub answers 202, which go-github reports as an error.
		_, resp, err := p.app.Apps.RedeliverHookDelivery(ctx, d.GetID())
		if err != nil && (resp == nil || resp.StatusCode/100 != 2) {
			return len(asked), err
		}
		asked[guid] = true
	}
	return len(asked), nil
}

// deliveries lists the attempts since the given time, newest first.
func (p *Platform) deliveries(ctx context.Context, since time.Time) ([]*gh.HookDelivery, error) {
	var recent []*gh.HookDelivery
	for opts := (gh.ListCursorOptions{PerPage: pageSize}); ; {
		page, resp, err := p.app.Apps.ListHookDeliveries(ctx, &opts)
		if err != nil {
			return nil, err
		}
		for _, d := range page {
			// GitHub's times are in whole seconds.
			if d.GetDeliveredAt().Before(since.Truncate(time.Second)) {
				return recent, nil
			}
			recent = append(recent, d)
		}
		if opts.Cursor = resp.Cursor; opts.Cursor == "" {
			return recent, nil
		}
	}
}
