// Package draft has a model write claim files for a change that nothing else
// proves. A draft is parsed and checked as an author's file is, and then some.
package draft

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/oracle/model/chat"
	"certus/engine/record"
)

// Limits on drafting for one run.
const (
	MaxClaims   = 3
	MaxReplies  = 2
	MaxTokens   = 60_000
	replyTokens = 4096
	maxDiff     = 60_000
	maxText     = 8_000
)

// Input is all that the model is shown. Env gives only names, never values.
type Input struct {
	PullRequest record.PullRequest
	Diff        string
	Unproved    []record.Node
	Env         *config.Env
	Policy      config.Policy
	// Lint reports what synthesis would refuse in a claim.
	Lint func(file string, claim *config.Claim) config.Problems
}

// Draft is a claim, with a file that its author could commit.
type Draft struct {
	Claim record.Claim
	File  string
	Text  string
}

// Write asks for claims, and returns those that are fit to run. The error says
// why there are none.
func Write(ctx context.Context, model chat.Asker, in Input) ([]Draft, error) {
	var objection error
	for replies, tokens := 0, 0; replies < MaxReplies && tokens < MaxTokens; replies++ {
		answer, err := model.Ask(ctx, in.question(objection))
		if err != nil {
			return nil, fmt.Errorf("the model could not be asked: %w", err)
		}
		tokens += answer.Tokens
		var reply struct {
			Claims []string `json:"claims"`
		}
		if objection = answer.Decode(&reply); errors.Is(objection, chat.ErrDeclined) {
			break
		} else if objection != nil {
			continue
		}
		var drafts []Draft
		for _, text := range reply.Claims[:min(len(reply.Claims), MaxClaims)] {
			d, err := in.accept(len(drafts)+1, text)
			if objection = errors.Join(objection, err); err == nil {
				drafts = append(drafts, d)
			}
		}
		if len(drafts) > 0 {
			return drafts, nil
		}
		if objection == nil {
			return nil, errors.New("the model found nothing to claim")
		}
	}
	return nil, objection
}

func (in Input) accept(number int, text string) (Draft, error) {
	d := Draft{File: fmt.Sprintf("%s/draft-%d.yaml", config.ClaimsDir, number), Text: strings.TrimSpace(text) + "\n"}
	parsed, err := config.ParseClaim(d.File, []byte(d.Text))
	if err == nil {
		err = parsed.Check(d.File, in.Env)
	}
	if err != nil {
		return d, err
	}
	if problems := in.Lint(d.File, parsed); len(problems) > 0 {
		return d, problems
	}
	if len(parsed.Plan) == 0 {
		return d, errors.New("a draft needs a plan")
	}
	// No file's name gives an ID with a colon, so a draft collides with no author's claim.
	d.Claim = record.Claim{ID: fmt.Sprintf("draft:%d", number), Source: record.Drafted, ModelOnly: true, Sentence: parsed.Claim}
	for _, step := range parsed.Plan {
		if !slices.Contains(in.Policy.Frontier, step.Boundary()) {
			return d, fmt.Errorf("the step %s is outside the frontier", step.ID)
		}
		step.Line = 0
		d.Claim.Plan = append(d.Claim.Plan, step)
	}
	for _, ob := range parsed.Obligations {
		switch limit := in.Policy.MaxRung; {
		case ob.Checker != nil || ob.Defer != nil || len(ob.Preserves) > 0:
			return d, fmt.Errorf("%s: a draft may not use checker, defer or preserves", ob.ID)
		case ob.Measure != nil && limit == config.RungRecipe, ob.Assert != "" && (limit == config.RungRecipe || limit == config.RungPrimitives):
			return d, fmt.Errorf("%s: the policy lets a model write nothing above the %s rung", ob.ID, limit)
		}
		ob.ID, ob.Line = d.Claim.ID+"/"+ob.ID, 0
		d.Claim.Obligations = append(d.Claim.Obligations, record.Obligation{Obligation: ob})
	}
	return d, nil
}

const instructions = `You draft claims about what a pull request does. Each is run against the code before and after the change: ` +
	`it counts only if it fails before, holds after, and its plan executes the changed lines. Claim what the change means to do, ` +
	`as seen from outside, or return no claims. ` + chat.Warning + `

Each claim is the text of a YAML file like this:

claim: One sentence
plan:
  - {id: order, http: {service: api, method: POST, path: /orders, json: {total: 200}}}
  - {id: saved, sql: {datastore: db, query: "select total from orders where id = $1", args: ["${order.json.id}"]}}
  - {id: report, exec: {run: python3 report.py}}
obligations:
  - id: discounted
    expect:  # equals, contains, matches, present, absent, gt, gte, lt, lte
      - {observe: order.status, equals: 201}
      - {observe: report.stdout, contains: "180"}
  - id: stored
    assert: saved.rows[0].total == order.json.total  # CEL

An http step has status, headers, body and json; exec has exit_code, stdout, stderr and json; sql has rows and count.
The query of a mongodb datastore is a command in Extended JSON, such as {"find": "orders", "filter": {"_id": {"$oid": "$1"}}}.`

func (in Input) question(objection error) chat.Question {
	var setting, places strings.Builder
	fmt.Fprintf(&setting, "boundaries: %v\n", in.Policy.Frontier)
	for _, name := range slices.Sorted(maps.Keys(in.Env.Services)) {
		if in.Env.Services[name].Port != 0 {
			fmt.Fprintf(&setting, "service: %s\n", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(in.Env.Datastores)) {
		fmt.Fprintf(&setting, "datastore: %s (%s)\n", name, in.Env.Datastores[name].Kind)
	}
	for _, node := range in.Unproved {
		fmt.Fprintf(&places, "%s:%d\n", node.Path, node.First)
	}
	part := chat.Untrusted
	prompt := part("title", in.PullRequest.Title, maxText) + part("description", in.PullRequest.Body, maxText) + part("diff", in.Diff, maxDiff) +
		part("changed lines that nothing proves", places.String(), maxText) + part("environment", setting.String(), maxText)
	if objection != nil {
		prompt += part("why the last reply was turned away", objection.Error(), maxText)
	}
	return chat.Question{
		Purpose: "draft claims", System: instructions, Prompt: prompt, MaxTokens: replyTokens,
		Schema: chat.Object(map[string]chat.Schema{"claims": chat.List(chat.Text("A claim file."))}),
	}
}
