// Package replaytest records sample runs through the real broker and judge,
// with no guests. Between them they use every lane and every verdict.
package replaytest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"testing"

	"certus/config"
	"certus/engine/ledger"
	"certus/engine/record"
	"certus/engine/verdict"
	"certus/sandbox/lifecycle"
)

// What every sample holds.
const (
	// Secret is printed by the application, and must never be seen again.
	Secret = "swordfish-swordfish"
	// Markup is in each kind of text that a repository controls.
	Markup = `</template></script><img id=injected src=x onerror="window.injected=1">`
)

const patch = `diff --git a/app.py b/app.py
--- a/app.py
+++ b/app.py
@@ -1,3 +1,5 @@
 def price(total):
-    total = round(total)
+    if total > 100:
+        total *= 0.9
+    log("` + Markup + `")
     return total
`

// Sample says what to record.
type Sample struct {
	// Status is the verdict that the evidence should earn.
	Status     record.Status
	Repository string
	// Entries pads the run with trials of many requests, until it has about this many.
	Entries int
}

// Recorder writes a sample in stages.
type Recorder struct {
	*ledger.Broker
	t      testing.TB
	sample Sample
	trial  int
}

// Record writes and seals a sample.
func Record(t testing.TB, folder *ledger.Folder, sample Sample) *ledger.Stored {
	r := Begin(t, folder, sample)
	r.Drive()
	stored, err := folder.Load(r.Finish())
	if err != nil {
		t.Fatal(err)
	}
	return stored
}

// Begin records the change and its claim.
func Begin(t testing.TB, folder *ledger.Folder, sample Sample) *Recorder {
	broker, err := folder.Create(record.Header{
		Repository: cmp.Or(sample.Repository, "forge.example/acme/shop"), Isolation: lifecycle.Emulated, Policy: config.DefaultPolicy(),
		Base: "3f9c1a7be0d24c6a8b51e7f2a94d03c8e6b7a1d5", Head: "c84e52d91b7f40a3ae6d28f5b0c197e43a8d6f20",
		PullRequest: record.PullRequest{Number: 7, Title: "Discount large orders " + Markup, URL: "javascript:window.injected=1"},
	}, map[string]string{"KEY": Secret}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Abort)
	node := func(line int) record.Node {
		return record.Node{Path: "app.py", Lines: record.Lines{First: line, Last: line}}
	}
	broker.Append(record.Entry{Change: &record.Change{
		Digest: "diff", Patch: broker.Put(record.Scope{}, "patch", "text/x-diff", []byte(patch)),
		Files: []record.ChangedFile{{Path: "app.py", OldPath: "app.py", Kind: record.SourceFile}}, Nodes: []record.Node{node(2), node(3), node(4)},
	}})
	broker.Append(record.Entry{Finding: &record.Finding{Rule: "debug-output", Level: record.Warning, Path: "app.py", Line: 4, Message: "Logging " + Markup}})
	claim := record.Claim{
		ID: "discount", Source: record.Declared, Sentence: "Orders over 100 get ten percent off", Feature: "discounts", Path: ".certus/claims/discount.yaml",
		Plan: plan(), Obligations: []record.Obligation{{Obligation: config.Obligation{ID: "discounted", Statement: "An order of 200 costs 180"}}},
	}
	if sample.Status == record.VerifiedWithDebt {
		claim.Obligations = append(claim.Obligations, record.Obligation{Obligation: config.Obligation{
			ID: "banner", Statement: "The cart shows the saving", Defer: &config.Deferral{Frontier: config.Browser, Reason: "The page ships later"},
		}})
	}
	broker.Append(record.Entry{Claim: &claim})
	broker.Append(record.Entry{Oracle: &record.Oracle{Obligation: "discounted", Rung: config.RungRecipe, Source: "order.json.total == 180", Inputs: []string{"order.json.total"}}})
	return &Recorder{Broker: broker, t: t, sample: sample}
}

func plan() []config.Step {
	return []config.Step{
		{ID: "health", HTTP: &config.HTTPStep{Method: "GET", Path: "/health"}},
		{ID: "order", HTTP: &config.HTTPStep{Method: "POST", Path: "/orders", JSON: json.RawMessage(`{"total":200}`)}},
		{ID: "saved", SQL: &config.SQLStep{Query: "select id, total from orders"}},
		{ID: "report", Exec: &config.ExecStep{Run: "python3 report.py", Terminal: true}},
		{ID: "cart", Browser: &config.BrowserStep{Open: "/cart"}},
		{ID: "ask", Assistant: &config.AssistantStep{Path: "/chat", Say: "What do I owe?"}},
	}
}

// Drive records every trial.
func (r *Recorder) Drive() {
	if r.sample.Status == record.Blocked {
		r.blocked()
		return
	}
	for repeat := 1; repeat <= 3; repeat++ {
		r.twins(record.Fork{Claim: "discount", Repeat: repeat}, r.drive)
	}
	// A padding trial has 2 twins × 50 steps × 5 entries, and its boot.
	for range r.sample.Entries / 537 {
		r.twins(record.Fork{Repeat: 1}, r.pad)
	}
}

// Finish seals the run and returns its ID.
func (r *Recorder) Finish() string {
	v, err := r.Seal(record.Timings{ForkMS: 900, GuestMS: 4200, TotalMS: 21500}, func(run *record.Run) record.Verdict { return verdict.Judge(run, nil) })
	if err != nil || v.Status != r.sample.Status {
		r.t.Fatalf("the sample is %s, not %s: %s %v", v.Status, r.sample.Status, v.Headline, err)
	}
	return v.Run
}

func (r *Recorder) event(scope record.Scope, event lifecycle.Event) {
	r.Append(record.Entry{Scope: scope, Event: event})
}

func (r *Recorder) fork(fork record.Fork) (base, head record.Scope) {
	r.trial++
	r.Append(record.Entry{Scope: record.Scope{Trial: r.trial}, Fork: &fork})
	base, head = record.Scope{Trial: r.trial, Side: lifecycle.Base}, record.Scope{Trial: r.trial, Side: lifecycle.Head}
	for _, scope := range []record.Scope{base, head} {
		r.event(scope, lifecycle.Event{Provisioning: &lifecycle.Provisioning{
			Sandbox: fmt.Sprintf("certus-%d-%s", r.trial, scope.Side), Manifest: "sha256:5b1e0c", TrustDomain: "acme/shop", Isolation: lifecycle.Emulated,
			Tiers: []lifecycle.Tier{{Name: "world", Digest: "sha256:5b1e0c", Hit: true}}, CPUs: 1, Memory: 1 << 30, Disk: 4 << 30, Services: []string{"api"},
			Variables: []lifecycle.Variable{{Name: "REGION", Required: true, Source: "operator"}}, EgressPhase: "fixtures", Allowed: []string{"pay.example"},
		}})
		r.pass(scope, lifecycle.States[:10]...)
	}
	return base, head
}

// pass records a twin reaching states. The first is the one that it is in, unless it is new.
func (r *Recorder) pass(scope record.Scope, states ...lifecycle.State) {
	if states[0] == lifecycle.Requested {
		states = append([]lifecycle.State{""}, states...)
	}
	for i, state := range states[1:] {
		r.event(scope, lifecycle.Event{Transition: &lifecycle.Transition{From: states[i], To: state, TookMS: int64(len(states[i]) * 20)}})
	}
}

func (r *Recorder) twins(fork record.Fork, drive func(record.Scope) (evidence int64)) {
	base, head := r.fork(fork)
	evidence := map[record.Scope]int64{}
	for _, scope := range []record.Scope{base, head} {
		r.event(scope, lifecycle.Event{Process: &lifecycle.Process{Name: "api", Health: lifecycle.Healthy}})
		r.pass(scope, lifecycle.AppStarting, lifecycle.Ready, lifecycle.Driving)
		evidence[scope] = drive(scope)
	}
	ran := []int{0, 1, 2}
	if r.sample.Status == record.Inconclusive {
		ran = []int{0, 1}
	}
	r.Append(record.Entry{Scope: head, Coverage: &record.Coverage{Ran: ran}})
	for _, scope := range []record.Scope{base, head} {
		r.pass(scope, lifecycle.Driving, lifecycle.Collecting, lifecycle.TearingDown, lifecycle.Destroyed)
	}
	for _, scope := range []record.Scope{base, head} {
		if fork.Claim == "" {
			return
		}
		total, outcome := r.total(scope), record.Refuted
		if total == "180" {
			outcome = record.Satisfied
		}
		r.Append(record.Entry{Scope: scope, Reading: &record.Reading{
			Obligation: "discounted", Outcome: outcome, Grade: config.GradeA, Evidence: []int64{evidence[scope]},
			Measurements: []record.Measurement{{Name: "order.json.total", Value: json.RawMessage(total), Expected: "equals 180", Holds: total == "180"}},
		}})
	}
}

func (r *Recorder) total(scope record.Scope) string {
	switch {
	case scope.Side == lifecycle.Base:
		return "200"
	case r.sample.Status == record.Failed:
		return "190"
	default:
		return "180"
	}
}

func (r *Recorder) blocked() {
	base, head := r.fork(record.Fork{Claim: "discount", Repeat: 1})
	r.event(base, lifecycle.Event{Process: &lifecycle.Process{Name: "api", Health: lifecycle.Healthy}})
	r.pass(base, lifecycle.AppStarting, lifecycle.Ready, lifecycle.TearingDown, lifecycle.Destroyed)
	r.event(head, lifecycle.Event{Process: &lifecycle.Process{Name: "api", Health: lifecycle.Exited}})
	r.event(head, lifecycle.Event{BootFailure: &lifecycle.BootFailure{
		Side: lifecycle.Head, LastState: lifecycle.CrashLooping, Attempted: lifecycle.Ready, Reason: lifecycle.CrashLoop, Message: "api keeps exiting", Line: 9,
		Processes: []lifecycle.Postmortem{{Name: "api", Command: "python3 app.py", Line: 9, ExitCode: new(1), Restarts: 3, Stderr: "NameError: log " + Markup}},
	}})
	r.pass(head, lifecycle.AppStarting, lifecycle.CrashLooping, lifecycle.TearingDown, lifecycle.Destroyed)
}

// drive records the plan on one twin, and returns the Seq of the order's observation.
func (r *Recorder) drive(scope record.Scope) (evidence int64) {
	total := r.total(scope)
	put := func(mediaType, text string) record.Blob { return r.Put(scope, "sample", mediaType, []byte(text)) }
	row := `{"id":12345678901234567890,"total":` + total + `}`
	for _, step := range plan() {
		r.Append(record.Entry{Scope: scope, Action: &record.Action{Step: step, Attempt: 1}})
		o := record.Observation{Step: step.ID, Attempt: 1, Boundary: step.Boundary()}
		switch step.ID {
		case "health":
			o.HTTP = &record.HTTPExchange{Method: "GET", URL: "/health", Status: 200, Response: record.Message{Body: put("text/html", Markup)}}
		case "order":
			r.event(scope, lifecycle.Event{Output: &lifecycle.Output{Process: "api", Stream: "stdout", Text: "charging with " + Secret + " " + Markup + "\n"}})
			o.HTTP = &record.HTTPExchange{
				Method: "POST", URL: "/orders", Status: 201, Request: record.Message{Body: put("application/json", string(step.HTTP.JSON))},
				Response: record.Message{Headers: map[string]string{"x-note": Markup}, Body: put("application/json", row)},
			}
			o.Changes = map[string]record.RowChanges{"db": {Tables: put("application/json", `{"orders":{"inserted":[`+row+`]},"users":{}}`)}}
		case "saved":
			o.SQL = &record.SQLResult{Rows: put("application/json", "["+row+"]")}
		case "report":
			cast := `{"version":2,"width":40,"height":5}` + "\n" + `[0,"o","working"]` + "\n" + `[0.000002,"o","\r\u001b[K\u001b[32mtotal\u001b[0m ` + total + `\r\n"]`
			o.Exec = &record.ExecResult{Stdout: put("text/plain", "total "+total+"\n"), Cast: new(put("application/x-asciicast", cast))}
		case "cart":
			var picture bytes.Buffer
			_ = png.Encode(&picture, image.NewGray(image.Rect(0, 0, 320, 200)))
			o.Browser = &record.BrowserResult{
				URL: "/cart", Title: Markup, Status: 200, Text: put("text/plain", "Total "+total), Read: map[string]string{"total": total},
				Frames:   []record.Frame{{Offset: 1, Image: put("image/png", picture.String())}},
				Requests: []record.BrowserRequest{{Offset: 1, Took: 2, Method: "GET", URL: "/cart", Status: 200}},
			}
		case "ask":
			reply := put("text/plain", "You owe "+total)
			o.Assistant = &record.AssistantTurn{
				HTTPExchange: record.HTTPExchange{Method: "POST", URL: "/chat", Status: 200, Response: record.Message{Body: reply}},
				Reply:        &reply, Chunks: []record.Chunk{{Offset: 1, End: 3}, {Offset: 2, End: 11}},
			}
		}
		r.Append(record.Entry{Scope: scope, Observation: &o})
		if step.ID == "order" {
			evidence = int64(len(r.Run().Entries) - 1)
		}
	}
	return evidence
}

func (r *Recorder) pad(scope record.Scope) int64 {
	for i := range 50 {
		step := config.Step{ID: fmt.Sprint("get", i), HTTP: &config.HTTPStep{Method: "GET", Path: fmt.Sprint("/items/", i)}}
		r.Append(record.Entry{Scope: scope, Action: &record.Action{Step: step, Attempt: 1}})
		for _, stream := range []string{"stdout", "stderr"} {
			r.event(scope, lifecycle.Event{Output: &lifecycle.Output{Process: "api", Stream: stream, Text: "GET " + step.HTTP.Path + " 200\n"}})
		}
		body := r.Put(scope, step.ID, "application/json", fmt.Appendf(nil, `{"item":%d,"trial":%d}`, i, scope.Trial))
		r.Append(record.Entry{Scope: scope, Observation: &record.Observation{Step: step.ID, Attempt: 1, Boundary: config.HTTP, HTTP: &record.HTTPExchange{
			Method: "GET", URL: step.HTTP.Path, Status: 200, Response: record.Message{Headers: map[string]string{"content-type": "application/json"}, Body: body},
		}}})
	}
	return 0
}
