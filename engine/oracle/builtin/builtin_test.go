package builtin_test

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"strings"
	"testing"

	"certus/config"
	"certus/engine/oracle/admit"
	"certus/engine/oracle/builtin"
	"certus/engine/oracle/builtin/builtintest"
	"certus/engine/oracle/observe"
	"certus/engine/oracle/synth"
	"certus/engine/record"
)

const plan = `claim: It works
plan:
  - {id: web, http: {path: /}}
  - {id: list, exec: {run: x, files: ["*.png"]}}
  - {id: q, sql: select 1}
obligations:
  - id: it
    `

// What an obligation can come to here: an outcome, or no oracle at all.
const (
	satisfied  = record.Satisfied
	refuted    = record.Refuted
	unreadable = record.Unreadable
	refused    = record.Outcome("refused")
)

var store = builtintest.Blobs{}

func evidence(observations ...record.Observation) observe.Twin {
	steps := map[string]record.Entry{}
	for i, o := range observations {
		steps[o.Step] = record.Entry{Seq: int64(i + 1), Observation: &o}
	}
	return observe.Steps(steps, store)
}

// read returns HEAD's reading in the first trial.
func read(t *testing.T, check string, trials ...builtin.Twins) record.Reading {
	t.Helper()
	claim := builtintest.Claim(t, plan+check)
	result, _ := synth.Start(claim, claim.Obligations[0], func() []builtin.Fact { return nil })
	if r := result.Oracle.Refusal; r != nil {
		return record.Reading{Outcome: refused, Reason: r.Reason, Gap: r.Gap}
	}
	if err := admit.Check(result.Oracle, claim.Plan); err != nil {
		return record.Reading{Outcome: refused, Reason: err.Error()}
	}
	r := builtin.Read(t.Context(), result.Oracle, claim.Plan, trials)[0].Head
	if decided := r.Outcome != unreadable; decided && (len(r.Measurements) == 0 || r.Grade == "" || len(r.Evidence) == 0) {
		t.Errorf("%s: an outcome without measurements, grade or evidence: %+v", check, r)
	}
	return r
}

type outcomes map[record.Outcome][]string

func (want outcomes) over(t *testing.T, observations ...record.Observation) {
	t.Helper()
	for outcome, checks := range want {
		for _, check := range checks {
			e := evidence(observations...)
			if r := read(t, check, builtin.Twins{Base: e, Head: e}); r.Outcome != outcome {
				t.Errorf("%s: %s (%s), want %s", check, r.Outcome, r.Reason, outcome)
			}
		}
	}
}

func expect(conditions ...string) []string {
	for i, c := range conditions {
		conditions[i] = "expect: [{observe: " + c + "}]"
	}
	return conditions
}

func assert(expressions ...string) []string {
	for i, e := range expressions {
		expressions[i] = "assert: |\n      " + e
	}
	return expressions
}

func measure(measures ...string) []string {
	for i, m := range measures {
		measures[i] = "measure: {that: " + m + "}"
	}
	return measures
}

const order = `{"total": 180.0, "id": 9007199254740993, "price": 19.99, "note": null, "long": 0.12345678901234567891,
	"items": [{"sku": "a", "n": 1, "paid": true}, {"sku": "b", "n": 2.5, "paid": true}, {"sku": "b", "n": 10, "paid": false}]}`

func TestRecipes(t *testing.T) {
	outcomes{
		satisfied: expect(
			"web.status, equals: 201", "web.json.total, equals: 180", "web.json.id, equals: 9007199254740993",
			"web.json.note, equals: null", "web.json.note, present: true", "web.json.gone, absent: true",
			"web.headers.X-Count, equals: 3", `web.headers.x-count, equals: "3"`, "web.headers.x-count, gt: 2.5, lte: 3",
			"web.json.items, contains: {sku: b, n: 10}", "web.json.items, contains: [{sku: a}, {sku: b}]", "web.json, contains: total",
			"web.body, contains: 19.99", `web.json.price, matches: '^19\.\d+$'`, "list.stdout, equals: 42", "list.json, gte: 42"),
		refuted: expect(
			"web.json.id, equals: 9007199254740992", "web.json.id, lte: 9007199254740992.0", `web.json.total, equals: "180"`,
			"web.json.gone, equals: null", "web.json.gone, present: true", "web.json.note, absent: true", "web.json.note, lt: 1",
			"'web.json.items[3].sku', equals: a", "web.json.items, contains: {sku: a, n: 2}", "web.json.total.deeper, equals: 1",
			`'list.files["out.png"]', present: true`),
		unreadable: expect("q.count, equals: 0", "q.error, absent: true", "web.calls.paymnets, absent: true"),
		refused:    expect("web.status.code, absent: true", "web.changes.db.orders.insertd, absent: true", `'list.files["out.txt"]', absent: true`),
	}.over(t, store.HTTP(201, order, "x-count", "3"), store.Exec("list", 0, "42\n"))
}

func TestExpressions(t *testing.T) {
	outcomes{
		satisfied: assert(
			"web.json.total == 180", "web.json.total == 200 * 0.9", "web.json.price * 3 == 59.97", "web.json.id == 9007199254740993",
			"web.json.items.map(i, i.n * 2) == [2, 5, 20]", "web.json.items.all(web, web.n > 0) && web.status < 300",
			"!has(web.json.gone) && has(web.json.note)", `list.stdout.trim() + "!" == "42!"`, `web.headers["X-Count"] == "3"`,
			"web.status == 201 || q.count == 1", "size(web.json.items) / 2 == 1"),
		refuted: assert(
			"web.json.id == 9007199254740992", "web.json.gone == 1", "web.json.gone != 1", "web.json.items.all(i, i.gone == 1)",
			"web.json.items[size(web.json.items)].n == 1", "web.status == 500 && q.count == 1"),
		unreadable: assert(
			"q.count == 1", "web.json.gone == 1 || q.count == 1", "web.json.note > 1", "web.json.total", "web.json.long > 0",
			"web.json.total / 0 == 1"),
		refused: assert(
			`web.status == "201"`, "web.stauts == 201", "!has(web.jsno)", "web.status", "true || web.status == 1", "web.status ==",
			"[1].all(web, web == 1)", `web.body.matches("(")`, "web.json.id == 9007199254740993.0",
			"web.json.items.all(a, web.json.items.all(b, web.json.items.all(c, a.n + b.n > c.n)))",
			"[web.status]"+strings.Repeat(".map(a, [a, a])", 30)+" == []"),
	}.over(t, store.HTTP(201, order, "x-count", "3"), store.Exec("list", 0, "42\n"))
}

func TestMeasurements(t *testing.T) {
	outcomes{
		satisfied: measure(
			"equal, of: {observe: web.json.items, take: count}, to: {value: 3}",
			"equal, of: {observe: web.json.items, where: {paid: true}, select: n, take: sum}, to: {value: 3.5}",
			"equal, of: web.json.price, to: {value: 20}, tolerance: 0.01",
			`equal, of: {observe: list.stdout, pattern: 'total (\d+)'}, to: web.json.total`,
			"ascending, of: {observe: web.body, select: 'items[*].n'}", "unique, of: list.stdout",
			"same_set, of: {observe: web.json.items, select: sku}, to: {value: [b, a]}",
			"subset, of: {observe: 'web.json.items[0]', take: keys}, to: {value: [sku, n, paid, more]}",
			"at_most, of: {observe: web.json.items, select: n, take: max}, to: web.status",
			"conforms, of: web.json, schema: {required: [total], properties: {total: {type: integer}}}"),
		refuted: measure(
			"equal, of: web.json.price, to: {value: 20}, tolerance: 0.009", "descending, of: {observe: web.json.items, select: n}",
			"unique, of: {observe: web.json.items, select: sku}", "ascending, of: web.json.total", "ascending, of: web.json.gone",
			"same_set, of: {observe: web.json.items, select: sku}, to: {value: [a, b, c]}", "conforms, of: web.json, schema: {required: [gone]}"),
		unreadable: measure(
			"ascending, of: {observe: web.json.items, where: {sku: a}, select: n}", "ascending, of: web.json.items", "unique, of: q.rows"),
		refused: measure(
			"prettier, of: web.body", "equal, of: web.body", "equal, of: web.body, to: web.body", "same_pixels, of: web.status, to: web.body",
			"conforms, of: web.json, schema: {$ref: 'other.json'}", "unique, of: web.json.items, tolerance: 1"),
	}.over(t, store.HTTP(201, order), store.Exec("list", 0, "total 180\ndone\n"))
}

func TestJSONIsNotCountedByItsLines(t *testing.T) {
	const count = "measure: {that: equal, of: {observe: %s, take: count}, to: {value: 1}}"
	e := evidence(store.HTTP(200, "[1, 2, 3]\n"), store.Exec("list", 0, "[warning] only line\n"))
	for path, want := range map[string]record.Reading{
		"web.body":    {Outcome: unreadable, Gap: record.GapShape},
		"web.json":    {Outcome: refuted},
		"list.stdout": {Outcome: satisfied},
	} {
		if r := read(t, fmt.Sprintf(count, path), builtin.Twins{Base: e, Head: e}); r.Outcome != want.Outcome || r.Gap != want.Gap {
			t.Errorf("%s: %+v", path, r)
		}
	}
}

func TestStatementsThatNeedNoModel(t *testing.T) {
	outcomes{
		satisfied: {"statement: web.status is 201", "statement: web.json.items has 3 items.", "statement: web.json.total equals list.json"},
		refuted:   {"statement: web.status is at least 400", `statement: web.body contains "refund"`},
	}.over(t, store.HTTP(201, order), store.Exec("list", 0, "180"))
}

func TestWhatCouldNotBeSentOrAskedRefutes(t *testing.T) {
	failed := record.Observation{Step: "q", SQL: &record.SQLResult{Error: "no such column"}}
	outcomes{
		satisfied: expect("q.error, contains: column"),
		refuted:   append(expect("q.count, equals: 0", "q.rows, absent: true", "web.json.x, absent: true"), assert("!has(web.json.x)", "size(q.rows) == 0")...),
	}.over(t, failed, record.Observation{Step: "web", Unsent: "a.json.id"})

	absent := evidence(record.Observation{Step: "web", Absent: "api"})
	if r := read(t, expect("web.status, lt: 500")[0], builtin.Twins{Base: absent, Head: absent}); r.Outcome != refuted || r.Grade != config.GradeC {
		t.Errorf("an absent service: %+v", r)
	}
	outcomes{
		refuted:    expect("web.json.id, equals: 1"),
		unreadable: append(expect("web.json.password, absent: true"), assert("!has(web.json.password)")...),
	}.over(t, store.HTTP(500, "<h1>Oops</h1>"))
}

func TestHiddenTextShowsOnlyWhatItCan(t *testing.T) {
	cut := store.Exec("list", 0, `{"first": 1, "rest`)
	cut.Exec.Stdout.Truncated = true
	web := store.HTTP(200, `{"key": "Bearer [redacted:KEY]", "creds": "[redacted:CREDS]", "ok": true}`, "set-cookie", "sid=[redacted:set-cookie]; Expires=Sat, 01 Jan 2000 00:00:00 GMT; HttpOnly, theme=[redacted:set-cookie]")
	web.Calls = map[string][]record.FixtureCall{"pay": {{HTTPExchange: record.HTTPExchange{
		Method: "POST", URL: "https://pay.example.com/charges?x=1", Request: record.Message{Headers: map[string]string{"authorization": "[redacted:KEY]"}},
	}}}}
	outcomes{
		satisfied: append(expect("list.stdout, contains: first", "web.json.key, matches: '^Bearer '", "web.json, contains: {ok: true}", "web.cookies.sid.HttpOnly, present: true"),
			assert(`web.calls.pay.exists(c, c.path == "/charges" && c.query.x == "1")`)...),
		refuted: expect("web.json.key, equals: Basic abc", "list.stdout, equals: other", "web.cookies.theme.httponly, present: true"),
		unreadable: append(expect(
			"list.stdout, contains: last", "list.stdout, matches: 'rest$'", `list.stdout, equals: '{"first": 1, "rest'`, "list.json.first, equals: 1",
			"list.json.other, absent: true", "web.json.key, contains: redacted", "web.json.key, equals: 'Bearer [redacted:KEY]'",
			"web.json.key, equals: Bearer abc", "web.json.creds.user, absent: true", "web.json.creds, gt: 1"),
			assert(`web.json.key != "Bearer abc"`, `!list.stdout.contains("last")`, `web.calls.pay.all(c, c.headers.authorization != "x")`,
				`web.json == {"key": "a", "creds": "b", "ok": true}`)...),
	}.over(t, cut, web)
}

func TestLogsAreGradeC(t *testing.T) {
	web := store.HTTP(200, "")
	web.Logs = map[string]record.Blob{"api": store.Put("charged")}
	e := evidence(web)
	if r := read(t, `assert: web.status == 200 && web.logs.api == "charged"`, builtin.Twins{Base: e, Head: e}); r.Outcome != satisfied || r.Grade != config.GradeC {
		t.Errorf("got %+v", r)
	}
}

func TestPreserves(t *testing.T) {
	pair := func(base, head string) builtin.Twins {
		return builtin.Twins{Base: evidence(store.HTTP(200, base)), Head: evidence(store.HTTP(200, head))}
	}
	for _, c := range []struct {
		paths  string
		trials []builtin.Twins
		want   record.Outcome
	}{
		{"web.json", []builtin.Twins{pair(`{"a": 1, "b": 2}`, `{"b": 2.0, "a": 1}`)}, satisfied},
		{"web", []builtin.Twins{pair("a", "a")}, satisfied},
		{"web", []builtin.Twins{pair("a", "b")}, refuted},
		{"web.json.a", []builtin.Twins{pair(`{"a": 1}`, `{}`)}, refuted},
		{"web.json.a", []builtin.Twins{pair(`{}`, `{"a": 1}`)}, refuted},
		{"web.json.misspelt", []builtin.Twins{pair(`{"a": 1}`, `{"a": 2}`)}, unreadable},
		{"web.body", []builtin.Twins{pair("[redacted:A]", "[redacted:A]")}, unreadable},
		{"web.body", []builtin.Twins{pair(`{"id": 1, "n": 5}`, `{"id": 2, "n": 5}`), pair(`{"id": 3, "n": 5}`, "")}, unreadable},
		{"web.json", []builtin.Twins{pair(`{"id": 1, "n": 5}`, `{"id": 2, "n": 6}`), pair(`{"id": 3, "n": 5}`, "")}, refuted},
	} {
		if r := read(t, "preserves: ["+c.paths+"]", c.trials...); r.Outcome != c.want {
			t.Errorf("%s: %+v, want %s", c.paths, r, c.want)
		}
	}
}

func TestImages(t *testing.T) {
	const check = `measure: {that: same_pixels, of: web.body, to: {observe: 'list.files["in.png"]', region: {x: 2, y: 3, width: 4, height: 5}}}`
	whole, region := image.Rect(0, 0, 10, 10), image.Rect(2, 3, 6, 8)
	stripes := func(x, _ int) color.Color { return color.Gray{uint8(x)} }
	// A valid header that promises 30000×30000 pixels.
	bomb := []byte(builtintest.Gradient(region))
	binary.BigEndian.PutUint64(bomb[16:], 30000<<32|30000)
	binary.BigEndian.PutUint32(bomb[29:], crc32.ChecksumIEEE(bomb[12:29]))
	for name, c := range map[string]struct {
		status         int
		source, result string
		want           record.Outcome
		gap            record.Gap
		reason         string
	}{
		"exact":          {200, builtintest.Gradient(whole), builtintest.Gradient(region), satisfied, "", ""},
		"one pixel off":  {200, builtintest.Gradient(whole), builtintest.Gradient(region.Add(image.Pt(0, 1))), refuted, "", ""},
		"wrong size":     {200, builtintest.Gradient(whole), builtintest.Gradient(whole), refuted, "", ""},
		"an error page":  {404, builtintest.Gradient(whole), "not found", refuted, "", ""},
		"stripes":        {200, builtintest.PNG(whole, stripes), builtintest.PNG(region, stripes), unreadable, record.GapDiagnostic, "moved by (0,1)"},
		"only its size":  {200, builtintest.Gradient(whole), `{"width": 4}`, unreadable, record.GapWrongCapture, "not a PNG"},
		"a small source": {200, builtintest.Gradient(region), builtintest.Gradient(region), unreadable, record.GapComparand, "outside"},
		"damaged":        {200, builtintest.Gradient(whole), builtintest.Gradient(region)[:50], unreadable, record.GapShape, "cannot be decoded"},
		"oversized":      {200, builtintest.Gradient(whole), string(bomb), unreadable, "", "ceiling"},
	} {
		e := evidence(store.HTTP(c.status, c.result), store.Exec("list", 0, "", "in.png", c.source))
		if r := read(t, check, builtin.Twins{Base: e, Head: e}); r.Outcome != c.want || r.Gap != c.gap || !strings.Contains(r.Reason, c.reason) {
			t.Errorf("%s: %+v", name, r)
		}
	}
}

func TestHolds(t *testing.T) {
	until := config.Until{Assert: `web.json.state == "done"`, Expect: []config.Expectation{{Observe: "web.status", Below: "300"}}}
	if builtin.Holds(until, evidence(store.HTTP(200, "{}"))) || builtin.Holds(until, evidence(store.HTTP(500, `{"state": "done"}`))) ||
		!builtin.Holds(until, evidence(store.HTTP(200, `{"state": "done"}`))) {
		t.Error("polling must end only when every condition holds")
	}
}
