package twindiff_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"certus/config"
	"certus/engine/findings/twindiff"
	"certus/engine/record"
)

// blobs names each artifact by its own content.
type blobs struct{}

func (blobs) Open(b record.Blob) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader(b.SHA256)), nil
}

func blob(text string) record.Blob { return record.Blob{SHA256: text, Size: int64(len(text))} }

// noise fills in ID with what no other repeat has, and shuffles the items of <<a|b|c>>.
type noise struct{ *rand.Rand }

func (n noise) fill(text string) record.Blob {
	for strings.Contains(text, "ID") {
		text = strings.Replace(text, "ID", fmt.Sprint(n.Int64()), 1)
	}
	if before, rest, ok := strings.Cut(text, "<<"); ok {
		list, after, _ := strings.Cut(rest, ">>")
		items, separator := strings.Split(list, "|"), "\n"
		if strings.HasSuffix(before, "[") {
			separator = ","
		}
		n.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
		text = before + strings.Join(items, separator) + after
	}
	return blob(text)
}

type twin func(noise) record.Observation

func responds(status int, body string) twin {
	return func(n noise) record.Observation {
		headers := map[string]string{"content-length": fmt.Sprint(len(body)), "x-request": n.fill("ID").SHA256, "x-status": fmt.Sprint(status / 100)}
		return record.Observation{HTTP: &record.HTTPExchange{Status: status, Response: record.Message{Headers: headers, Body: n.fill(body)}}}
	}
}

func ok(body string) twin { return responds(200, body) }

func prints(text string) twin {
	return func(n noise) record.Observation {
		return record.Observation{Exec: &record.ExecResult{Stdout: n.fill(text)}, Logs: map[string]record.Blob{"api": blob(text)}}
	}
}

func inserts(rows string) twin {
	return func(n noise) record.Observation {
		o := ok("")(n)
		o.Changes = map[string]record.RowChanges{"db": {Tables: n.fill(`{"orders":{"inserted":[` + rows + `]}}`)}}
		if rows == "?" {
			o.Changes["db"] = record.RowChanges{Missing: "the datastore did not answer"}
		}
		return o
	}
}

func charges(bodies ...string) twin {
	return func(n noise) record.Observation {
		o := ok("")(n)
		o.Calls = map[string][]record.FixtureCall{"pay": nil}
		for _, body := range bodies {
			o.Calls["pay"] = append(o.Calls["pay"], record.FixtureCall{HTTPExchange: record.HTTPExchange{Method: "POST", Request: record.Message{Body: n.fill(body)}}})
		}
		return o
	}
}

func runOf(base, head twin, repeats int, mentions string, seed uint64) *record.Run {
	n := noise{rand.New(rand.NewPCG(seed, 0))}
	run := &record.Run{Oracles: map[string]record.Oracle{"o": {Inputs: strings.Fields(mentions)}}}
	run.Claims = []record.Claim{{ID: "c", Path: "claim.yaml", Plan: []config.Step{{ID: "s", Line: 4}},
		Obligations: []record.Obligation{{Obligation: config.Obligation{ID: "o"}}}}}
	steps := func(side twin) record.Twin {
		return record.Twin{Steps: map[string]record.Entry{"s": {Observation: new(side(n))}}}
	}
	for range repeats {
		run.Trials = append(run.Trials, &record.Trial{Fork: record.Fork{Claim: "c"}, Base: steps(base), Head: steps(head)})
	}
	return run
}

func TestFindings(t *testing.T) {
	const rows = `<<{"id":ID,"n":"a","v":1}|{"id":ID,"n":"b","v":2}|{"id":ID,"n":"c","v":3}|{"id":ID,"n":"d","v":4}|{"id":ID,"n":"e","v":5}>>`
	lost := func(noise) record.Observation { return record.Observation{Missing: "the guest was lost"} }
	for _, c := range []struct {
		name       string
		base, head twin
		mentions   string
		once       bool
		want       string
	}{
		{name: "a field", base: ok(`{"id":ID,"total":200,"tax":20}`), head: ok(`{"id":ID,"total":180,"tax":18}`), mentions: "s.json.total",
			want: "s.json.tax is 20 on BASE and 18 on HEAD"},
		{name: "a varying field that goes", base: ok(`{"id":ID}`), head: ok(`{"n":null}`), mentions: "s.json.id", want: "s.json.n is absent on BASE and null on HEAD"},
		{name: "ids as keys", base: ok(`{"ID":1}`), head: ok(`{"ID":1}`)},
		{name: "the body is mentioned", base: ok(`{"a":1}`), head: ok(`{"a":2}`), mentions: "s.body"},
		{name: "a new endpoint", base: responds(404, "Not found"), head: ok(`{"a":1}`), mentions: "s.status s.json.a s.headers.X-Status"},
		{name: "a header", base: responds(404, ""), head: ok(""), mentions: "s.status", want: `s.headers.x-status has "4" on BASE and "2" on HEAD`},
		{name: "order that varies", base: ok("[" + rows + "]"), head: ok("[" + rows + "]")},
		{name: "a cell among shuffled rows", base: ok("[" + rows + "]"), head: ok("[" + strings.Replace(rows, `"v":2`, `"v":9`, 1) + "]"),
			want: "s.json[1].v is 2 on BASE and 9 on HEAD"},
		{name: "order that held", base: ok("[1,2,3]"), head: ok("[3,2,1]"), want: "s.json is in another order on HEAD"},
		{name: "noisy output", base: prints("run ID at 12:00:ID\n<<a|b|c|d|e>>"), head: prints("run ID at 12:01:ID\n<<a|b|c|d|e>>")},
		{name: "a word in noisy output", base: prints("order ID costs 200\n"), head: prints("order ID costs 180\n"),
			want: `s.stdout has "order … costs 200" on BASE and "order … costs 180" on HEAD`},
		{name: "a new line", base: prints("took ID\n"), head: prints("debug\ntook ID\n"), want: `s.stdout has "debug" only on HEAD`},
		{name: "still on HEAD by chance", base: prints("took ID ms"), head: prints("took 3 ms")},
		{name: "still on BASE by chance", base: prints("took 3 ms, job 7"), head: prints("took 3 ms, job ID")},
		{name: "a clock", base: ok(`{"at":"2026-03-01T12:00:01Z","exp":1798370720}`), head: ok(`{"at":"2026-03-01T12:00:02Z","exp":1798370721}`)},
		{name: "durations", base: ok(`{"took_ms":3,"note":"done in 0.1 s"}`), head: ok(`{"took_ms":4,"note":"done in 0.2 s"}`)},
		{name: "generated ids", base: prints("<Cart at 0x7f3a10> 0b9e41aa-1111-4abc-8def-aaaaaaaaaaaa"), head: prints("<Cart at 0x7f3b20> 77e1c2d0-2222-4abc-8def-bbbbbbbbbbbb")},
		{name: "a word beside a clock", base: prints("12:00:01 paid"), head: prints("12:00:02 refused"), want: `s.stdout has "… paid" on BASE and "… refused" on HEAD`},
		{name: "a generated key, once", once: true, base: ok(`{"session=9f86d081884c7d65":1}`), head: ok(`{"session=60303ae22b998861":1}`)},
		{name: "a long line", base: prints(strings.Repeat("é ", 500) + "x"), head: prints(strings.Repeat("é ", 500) + "y"),
			want: fmt.Sprintf(`s.stdout has "…%sx" on BASE and "…%[1]sy" on HEAD`, strings.Repeat("é ", 20))},
		{name: "rows", base: inserts(""), head: inserts(`{"id":ID}`), want: "s.changes.db.orders.inserted has length 0 on BASE and 1 on HEAD"},
		{name: "a mentioned row", base: inserts(""), head: inserts(`{"id":ID}`), mentions: "s.changes.db.orders.inserted[0].id"},
		{name: "rows not read", base: inserts("?"), head: inserts(`{"id":1}`)},
		{name: "a call", base: charges(`{"key":"ID","sum":2}`), head: charges(`{"key":"ID","sum":1}`), want: "s.calls.pay[0].json.sum is 2 on BASE and 1 on HEAD"},
		{name: "a second call", base: charges("a"), head: charges("a", "a"), want: "s.calls.pay has length 1 on BASE and 2 on HEAD"},
		{name: "a long list", base: ok("[" + strings.Repeat("1,", 5000) + "1]"), head: ok("[" + strings.Repeat("1,", 5000) + "2]"), want: "s.json differs in some of its 5001 items"},
		{name: "a lost twin", base: ok("a"), head: lost},
		{name: "one repeat", once: true, base: responds(200, `{"id":ID}`), head: responds(201, `{"id":ID,"b":1}`),
			want: "s.json.b is absent on BASE and 1 on HEAD; s.status is 200 on BASE and 201 on HEAD"},
		{name: "many", base: ok("[1,1,1,1,1,1,1]"), head: ok("[2,2,2,2,2,2,2]"), want: "s.json[0] is 1 on BASE and 2 on HEAD; s.json[1] is 1 on BASE and 2 on HEAD; " +
			"s.json[2] is 1 on BASE and 2 on HEAD; s.json[3] is 1 on BASE and 2 on HEAD; s.json[4] is 1 on BASE and 2 on HEAD; and 2 more"},
	} {
		t.Run(c.name, func(t *testing.T) {
			repeats := 3
			if c.once {
				repeats = 1
			}
			var want []record.Finding
			if c.want != "" {
				want = []record.Finding{{Rule: twindiff.Rule, Level: record.Notice, Path: "claim.yaml", Line: 4,
					Message: "The twins differ where no obligation looks: " + c.want + "."}}
			}
			for seed := range uint64(20) {
				if got := twindiff.Findings(runOf(c.base, c.head, repeats, c.mentions, seed), blobs{}); fmt.Sprint(got) != fmt.Sprint(want) {
					t.Fatalf("seed %d:\n got %v\nwant %v", seed, got, want)
				}
			}
		})
	}
}

// A value drawn from a few is the hardest kind of chance: it can look steady on both twins.
func TestFurtherSamplesRuleOutACoin(t *testing.T) {
	tosses := func(n noise) record.Observation {
		return ok([]string{`{"paper":"red"}`, `{"paper":"dark green"}`}[n.IntN(2)])(n)
	}
	findings := func(base, head twin, seed uint64) (found, samples int) {
		run := runOf(base, head, 9, "", seed)
		all := run.Trials
		for samples = 3; ; samples++ {
			if run.Trials = all[:samples]; twindiff.NextSample(run, run.Claims[0], blobs{}) == 0 {
				return len(twindiff.Findings(run, blobs{})), samples
			}
		}
	}
	wrong := 0
	for seed := range uint64(1000) {
		found, _ := findings(tosses, tosses, seed)
		wrong += found
	}
	if wrong > 2 {
		t.Errorf("%d findings in 1,000 runs of a coin", wrong)
	}
	if found, samples := findings(ok(`"red"`), ok(`"green"`), 0); found != 1 || samples != 6 {
		t.Errorf("a real change of word: %d findings after %d samples", found, samples)
	}
	if found, samples := findings(ok(`20`), ok(`18`), 0); found != 1 || samples != 3 {
		t.Errorf("a real change of amount: %d findings after %d samples", found, samples)
	}
}

func TestEffectsAreComparedWhereTheyWereWaitedFor(t *testing.T) {
	run := runOf(charges(), charges("a"), 3, "", 0)
	run.Claims[0].Plan = append(run.Claims[0].Plan, config.Step{ID: "wait", Until: &config.Until{}})
	if got := twindiff.Findings(run, blobs{}); got != nil {
		t.Errorf("a call that may yet come on BASE: %v", got)
	}
}
