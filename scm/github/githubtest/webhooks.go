package githubtest

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"certus/scm"
	"certus/scm/scmtest"
)

func (f *Forge) hook(event string, by scmtest.Person, payload object) scmtest.Webhook {
	payload["installation"], payload["repository"], payload["sender"] = object{"id": installationID}, repository(false), account(by)
	body := f.JSON(payload)
	return scmtest.Webhook{Body: body, Header: scmtest.Header("X-GitHub-Event", event, "X-GitHub-Delivery", rand.Text(),
		"X-Hub-Signature-256", fmt.Sprintf("sha256=%x", scmtest.Sign([]byte(webhookSecret), body)))}
}

func (f *Forge) webhook(action scmtest.Action, p *scmtest.Pull, by scmtest.Person) scmtest.Webhook {
	if action == scmtest.Commented {
		return f.hook("issue_comment", by, object{
			"action": "created", "comment": comment(p.Notes[len(p.Notes)-1]),
			"issue": object{"number": p.Number, "pull_request": object{"html_url": f.pull(p)["html_url"]}},
		})
	}
	payload := object{"number": p.Number, "pull_request": f.pull(p), "action": map[scmtest.Action]string{
		scmtest.Opened: "opened", scmtest.Pushed: "synchronize", scmtest.Retargeted: "edited", scmtest.Readied: "ready_for_review",
		scmtest.Closed: "closed", scmtest.Merged: "closed", scmtest.Labelled: "labeled",
	}[action]}
	if action == scmtest.Retargeted {
		payload["changes"] = object{"base": object{"ref": object{"from": "main"}}}
	}
	return f.hook("pull_request", by, payload)
}

// Rerun presses GitHub's own Re-run on the pull request's check.
func (f *Forge) Rerun(number int) scmtest.Webhook {
	f.Lock()
	defer f.Unlock()
	run := f.newest(f.Pulls[number-1].Head(), scm.CheckName)
	return f.hook("check_run", scmtest.Writer, object{"action": "rerequested", "check_run": run.json()})
}

// PressButton presses the button that Certus put on the pull request's check.
func (f *Forge) PressButton(number int) scmtest.Webhook {
	f.Lock()
	defer f.Unlock()
	run := f.newest(f.Pulls[number-1].Head(), scm.CheckName)
	return f.hook("check_run", scmtest.Writer, object{
		"action": "requested_action", "check_run": run.json(), "requested_action": object{"identifier": run.action},
	})
}

// RerunAll presses "Re-run all checks", whose event names only the commit.
func (f *Forge) RerunAll(number int) scmtest.Webhook {
	f.Lock()
	defer f.Unlock()
	return f.hook("check_suite", scmtest.Writer, object{"action": "rerequested", "check_suite": object{
		"head_sha": f.Pulls[number-1].Head(), "head_branch": nil, "pull_requests": []object{}, "app": object{"id": appID},
	}})
}

// Enqueue adds the pull request to the merge queue. It returns the group's head,
// for ShownAt, and the webhooks of the group's creation and of its destruction.
func (f *Forge) Enqueue(number int) (head string, created, destroyed scmtest.Webhook) {
	f.Lock()
	defer f.Unlock()
	p := f.Pulls[number-1]
	base := f.Commit(scmtest.Repository, p.Target)
	head = f.MergeCommit(p)
	ref := fmt.Sprintf("refs/heads/gh-readonly-queue/%s/pr-%d-%s", p.Target, number, base)
	f.Git(scmtest.Repository, "update-ref", ref, head)
	group := object{"head_sha": head, "head_ref": ref, "base_sha": base, "base_ref": "refs/heads/" + p.Target}
	return head, f.hook("merge_group", scmtest.Writer, object{"action": "checks_requested", "merge_group": group}),
		f.hook("merge_group", scmtest.Writer, object{"action": "destroyed", "merge_group": group})
}

type delivery struct {
	hook   scmtest.Webhook
	status int
	at     time.Time
}

// LogDelivery records an attempt to deliver the webhook. A status of zero is a
// server that could not be reached.
func (f *Forge) LogDelivery(hook scmtest.Webhook, status int) {
	f.Lock()
	defer f.Unlock()
	f.deliveries = append(f.deliveries, delivery{hook, status, time.Now()})
}

// Redeliveries returns the webhooks asked for since the last call, for the test to post.
func (f *Forge) Redeliveries() []scmtest.Webhook {
	f.Lock()
	defer f.Unlock()
	hooks := f.redelivery
	f.redelivery = nil
	return hooks
}

func (f *Forge) listDeliveries(c *call) answer {
	var list []object
	for i, d := range slices.Backward(f.deliveries) {
		var body struct{ Action string }
		if err := json.Unmarshal(d.hook.Body, &body); err != nil {
			f.T.Error(err)
		}
		list = append(list, object{
			"id": i + 1, "guid": d.hook.Header.Get("X-GitHub-Delivery"), "status_code": d.status,
			"event": d.hook.Header.Get("X-GitHub-Event"), "action": body.Action, "delivered_at": d.at.UTC().Format(time.RFC3339),
		})
	}
	return scmtest.OK(page(c, "cursor", list))
}

func (f *Forge) redeliver(c *call) answer {
	for i, d := range f.deliveries {
		if fmt.Sprint(i+1) == c.PathValue("id") {
			f.redelivery = append(f.redelivery, d.hook)
			return answer{Status: http.StatusAccepted, Body: object{}}
		}
	}
	return c.Reject(http.StatusNotFound, "no such delivery")
}
