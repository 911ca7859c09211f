package web

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"certus/engine/ledger"
	"certus/engine/record"
	"certus/engine/replay"
	"certus/engine/replay/replaytest"
	"certus/sandbox/lifecycle"
	"certus/web/access"
)

const wearsFailure = `(() => {
	const probe = document.body.appendChild(document.createElement('i'));
	probe.style.color = 'var(--failed)';
	const red = getComputedStyle(probe).color;
	probe.remove();
	return [...document.querySelectorAll('body *')].some((e) => ['color', 'backgroundColor', 'borderLeftColor', 'fill'].some((p) => getComputedStyle(e)[p] === red));
})()`

// illegible lists the texts whose contrast with what is painted behind them is under
// 4.5, which WCAG's level AA asks for. A canvas blends the layers.
const illegible = `(() => {
	const canvas = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
	const luminance = (colours) => {
		for (canvas.fillStyle of colours) canvas.fillRect(0, 0, 1, 1);
		const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((c) => (c <= 10 ? c / 3294 : ((c / 255 + 0.055) / 1.055) ** 2.4));
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
	};
	const behind = (e) => (e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : []);
	return [...document.querySelectorAll('body *')].filter((e) => {
		if (!e.checkVisibility() || ![...e.childNodes].some((n) => n.data?.trim())) return false;
		const ratio = luminance(behind(e)) / luminance([getComputedStyle(e).color]);
		return Math.max(ratio, 1 / ratio) < 4.5;
	}).map((e) => e.outerHTML.slice(0, 80));
})()`

func TestInChromium(t *testing.T) {
	b := startChromium(t)
	b.run(t, "every page in every verdict", testPages)
	b.run(t, "a stranger who has signed in", testSignedInStranger)
	b.run(t, "a live run", testLiveRun)
	b.run(t, "an offered test", testOfferedTest)
	testPlayer(t, b)
}

func testPlayer(t *testing.T, b tab) {
	b.run(t, "fields and what varies", testFieldsAreMarkedAndNoiseMuted)
	b.run(t, "updated and deleted rows", testChangedRows)
	b.run(t, "the limits of a pane", testLimitsOfAPane)
	b.run(t, "like beside like", testLikeBesideLike)
	b.run(t, "a step that polls", testPolling)
	b.run(t, "trials", testTrialsKeepTheirNames)
	b.run(t, "controls", testControls)
	b.run(t, "a run of tests", testARunOfTests)
	b.run(t, "twin mode", testTwinMode)
	b.run(t, "a seek on each lane", testSeeks)
	b.run(t, "small differences", testSmallDifferences)
	b.run(t, "long lists", testLongLists)
	b.run(t, "a fixture call", testFixtureCall)
	b.run(t, "an inconclusive view", testInconclusiveView)
	b.run(t, "tampering", testTampering)
	b.run(t, "an expired grant", testExpiredGrant)
	b.run(t, "an export", testExport)
}

func testPages(t *testing.T, b tab) {
	s := newSite(t, nil)
	b.do(chromedp.EmulateViewport(360, 700))
	defer b.do(chromedp.ResetViewport())
	check := func(name string, failure bool) {
		b.inert()
		for scheme, background := range map[string]string{"light": "rgb(246, 247, 249)", "dark": "rgb(15, 18, 22)"} {
			b.prefer(scheme)
			b.await(fmt.Sprintf(`getComputedStyle(document.body).backgroundColor === %q`, background))
			if evaluate[bool](b, wearsFailure) != failure {
				t.Errorf("%s, %s: the failure colour should be worn: %t", name, scheme, failure)
			}
			if texts := evaluate[[]string](b, illegible); len(texts) > 0 {
				t.Errorf("%s, %s: hard to read: %q", name, scheme, texts)
			}
		}
		if evaluate[bool](b, `document.documentElement.scrollWidth > innerWidth`) {
			t.Errorf("%s is wider than a phone", name)
		}
	}
	for i, status := range statuses {
		stored := s.record(t, status)
		if i == 0 {
			b.open(s.URL + "/runs/" + stored.Run.Header.Run)
			b.shows("h1", "Sign in to see this run")
			b.hides("body", "Discount")
		}
		for _, page := range []string{"", "/substrate", "/replay"} {
			b.open(s.link(stored, page))
			if page == "/replay" {
				b.await(painted)
			}
			b.shows("main", strings.ReplaceAll(string(status), "_", " "), replaytest.Markup)
			check(string(status)+page, status == record.Failed)
		}
	}
	b.open(s.link(s.longValue(t), ""))
	check("a long value", true)
	if tops := evaluate[[]int](b, `[...document.querySelector('.contrast thead tr').cells].slice(1).map((cell) => cell.offsetTop)`); tops[0] != tops[1] {
		t.Error("a contrast's two headings are not above their columns")
	}
	b.open(s.URL)
	b.shows(".runs", "VERIFIED WITH DEBT", "BLOCKED")
	check("the list", true)
}

// gitHub signs in whoever is named, and lets only "member" get a repository.
func gitHub(t *testing.T, name *atomic.Value) *httptest.Server {
	mux := http.NewServeMux()
	mux.HandleFunc("/login/oauth/authorize", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, fmt.Sprintf("%s?code=%s&state=%s", r.FormValue("redirect_uri"), name.Load(), r.FormValue("state")), http.StatusFound)
	})
	mux.HandleFunc("/login/oauth/access_token", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "access_token=", r.FormValue("code"))
	})
	mux.HandleFunc("/api/v3/", func(w http.ResponseWriter, r *http.Request) {
		login := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		if r.URL.Path != "/api/v3/user" && login != "member" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprintf(w, `{"login":%q}`, login)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server
}

func testSignedInStranger(t *testing.T, b tab) {
	var name atomic.Value
	s, forge := newSite(t, nil), gitHub(t, &name)
	gate, err := access.New(access.Options{
		PublicURL: s.URL, Key: make([]byte, access.MinKeyBytes), GitHub: &access.Forge{URL: forge.URL, ClientID: "id", ClientSecret: "secret"},
	})
	if err != nil {
		t.Fatal(err)
	}
	s.Config.Handler = New(Options{Runs: Local(s.store), Access: gate})
	stored := replaytest.Record(t, s.store, replaytest.Sample{Status: record.Verified, Repository: forge.Listener.Addr().String() + "/acme/shop"})
	run := s.URL + "/runs/" + stored.Run.Header.Run
	signIn := func(as, address string) {
		name.Store(as)
		b.open(address)
		b.click("[data-sign-in]")
		b.shows(".who", "Sign out")
	}

	signIn("stranger", run)
	for _, page := range []string{"", "/substrate", "/replay", "/bundles/head", "/bundles/head/export"} {
		b.open(run + page)
		b.shows("h1", "No such run")
		b.hides("body", "acme")
	}
	b.open(s.URL)
	b.shows(".empty", "no runs that you may read")
	b.hides("body", "Discount")
	b.click(".who button")
	b.shows("main", "Sign in with GitHub", "signs in only members")

	// A sign-in that fails can be tried again, and still leads to the whole address.
	name.Store("nobody&error=access_denied&error_description=Not+today")
	b.open(run + "/substrate?trial=2")
	b.click("[data-sign-in]")
	b.shows("main", "cancelled", "Not today")
	name.Store("member")
	b.click("[data-sign-in]")
	b.shows(".trials [aria-current]", "repeat 2")
	b.click(".who button")
	b.shows("main", "Sign in with GitHub")

	// The link's moment survives the journey.
	signIn("member", run+"/replay#side=base&lane=network")
	b.shows("#views [aria-pressed=true]", "Network")
	b.shows(".pane.base", "response")
}

func testLiveRun(t *testing.T, b tab) {
	s := newSite(t, nil)
	run := replaytest.Begin(t, s.store, replaytest.Sample{Status: record.Verified})
	b.open(s.link(&ledger.Stored{Run: run.Run()}, ""))
	b.shows(".verdict", "RUNNING", "Reading the change")
	b.click("#plan-discount summary")
	run.Drive()
	b.shows(".verdict", "repeat 3")
	b.shows(".plan", "POST /orders")
	evaluate[any](b, `getSelection().selectAllChildren(document.querySelector('h1'))`)
	run.Finish()
	b.shows(".verdict", "VERIFIED")
}

func testOfferedTest(t *testing.T, b tab) {
	const offered = "\ndef test_cap():\n    assert fee(26) < 52\n"
	s := newSite(t, nil)
	r := replaytest.Begin(t, s.store, replaytest.Sample{Status: record.Verified})
	r.Drive()
	r.Append(record.Entry{Search: &record.Search{Outcome: record.DifferenceFound, Differences: []record.Difference{{
		Input: "fee(26)", Base: record.Answer{Text: "[1, 52]"}, Head: record.Answer{Text: "[1, 50]"}, Offer: &record.Offer{Path: "test_cap.py", Text: offered},
	}}}})
	r.Finish()
	b.open(s.link(&ledger.Stored{Run: r.Run()}, ""))
	b.reads(".verdict + h2 + ul mark", "52", "50")
	evaluate[any](b, `void (navigator.clipboard.writeText = async (text) => { window.copied = text; })`)
	b.click("[data-copy]")
	b.await(fmt.Sprintf(`window.copied === %q`, offered))
}

func testTwinMode(t *testing.T, b tab) {
	s := newSite(t, nil)
	stored := s.record(t, record.Failed)
	const current = "#outline [aria-current=true]"
	b.play(s.link(stored, "/replay"))
	b.shows(current, "order", "differs")
	b.hides("[data-step=health]", "differs")
	b.shows(".pane.base .differs", `"total": 200`)
	b.shows(".pane.head .differs", `"total": 190`)
	b.shows(".pane.head", "12345678901234567890", "inserted into orders", "[redacted:KEY]", replaytest.Markup)
	b.hides(".pane .differs", `"id"`)

	b.press("]]")
	b.shows(".pane.head .terminal", "total 190")
	b.hides(".terminal", "working")
	b.press("]")
	b.await(`document.querySelector('.pane.base img')?.naturalWidth === 320`)
	b.press("]")
	b.shows(".pane.base .bubble", "What do I owe?", "You owe 200")
	b.press("[[[[[")
	b.shows(current, "health")
	b.press("1" + kb.ArrowRight)
	b.shows(".pane.head .waterfall", "GET /health", "POST /orders")
	b.inert()

	// From a reading to what it read, and from there to a link that shows the same.
	b.press("0]]]")
	b.shows(current, "report")
	b.click(fmt.Sprintf(`#outline [data-evidence="%d"]`, stored.Run.Trials[0].Base.Readings["discounted"].Evidence[0]))
	b.shows(current, "order")
	b.await(fmt.Sprintf(`location.hash.includes('lead=base&t=%d&')`, stored.Run.Trials[0].Base.Steps["order"].At))
	link := evaluate[string](b, `location.href`)
	b.open("about:blank")
	b.play(link)
	b.shows(".pane.base", `"total": 200`)

	evaluate[string](b, `speed.value = '1'`)
	b.click("#play")
	b.shows(current, "ask")

	b.open(s.link(stored, ""))
	b.click("a.evidence")
	b.shows(".pane.head .differs", `"total": 190`)
}

// testSeeks holds the player's answers against the projector's.
func testSeeks(t *testing.T, b tab) {
	s := newSite(t, nil)
	answered := map[replay.Answer]bool{}
	for _, sample := range []replaytest.Sample{{Status: record.Verified, Entries: 3000}, {Status: record.Blocked}} {
		stored := replaytest.Record(t, s.store, sample)
		bundle, err := Project(stored, lifecycle.Head)
		if err != nil {
			t.Fatal(err)
		}
		b.play(s.link(stored, "/replay"))
		for _, lane := range bundle.Manifest.Lanes {
			moments := []int64{0}
			for _, segment := range lane.Segments[:min(len(lane.Segments), 2)] {
				moments = append(moments, segment.First, segment.Last+1)
			}
			if trials := bundle.Manifest.Trials; lane.Segments != nil {
				moments = append(moments, trials[0].Until+1, bundle.Manifest.Duration)
			}
			for _, at := range moments {
				want, item := bundle.Seek(lane.Name, at)
				answered[want] = true
				b.seek("side=head&lane=%s&t=%d", lane.Name, at)
				got := evaluate[[]string](b, `((pane) => [pane.dataset.answer, pane.innerHTML])(document.querySelector('.pane'))`)
				if got[0] != string(want) || want == replay.Frame && !strings.Contains(got[1], fmt.Sprint("entry ", item.Preimage[0])) {
					t.Errorf("%s at %d: want %s %v, got %v", lane.Name, at, want, item.Preimage, got)
				}
			}
		}
		b.inert()
	}
	if len(answered) != 5 {
		t.Errorf("only these answers were tried: %v", slices.Collect(maps.Keys(answered)))
	}
}

// refused checks that HEAD's pane holds the refusal and nothing else.
func (b tab) refused() {
	b.Helper()
	b.shows(".pane.head", "did not hash to what the manifest names")
	if n := evaluate[int](b, `document.querySelectorAll('.pane.head .body *').length`); n != 1 {
		b.Errorf("the pane holds %d elements: %s", n, b.text(".pane.head"))
	}
}

func testTampering(t *testing.T, b tab) {
	var swapped atomic.Value
	swapped.Store("")
	s := newSite(t, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			text := swapped.Load().(string)
			if text == "" || !strings.HasSuffix(r.URL.Path, "/head/objects") {
				next.ServeHTTP(w, r)
				return
			}
			honest := httptest.NewRecorder()
			next.ServeHTTP(honest, r)
			fmt.Fprint(w, strings.ReplaceAll(honest.Body.String(), text, strings.ToUpper(text)))
		})
	})
	stored := s.record(t, record.Failed)
	// On the way to the browser: an artifact, then a segment.
	for _, text := range []string{`"total":190`, `"kind":"response"`} {
		swapped.Store(text)
		b.play(s.link(stored, "/replay"))
		b.refused()
		b.shows(".pane.base", `"total": 200`)
	}
	swapped.Store("")
	if err := os.WriteFile(s.file(stored, "artifacts/"+orderBody(stored, lifecycle.Head)), []byte(`{"total":180}`), 0o600); err != nil {
		t.Fatal(err)
	}
	b.play(s.link(stored, "/replay"))
	b.refused()
}

func testExpiredGrant(t *testing.T, b tab) {
	var expired atomic.Bool
	s := newSite(t, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !r.URL.Query().Has("grant") {
				expired.Store(false)
			} else if expired.Load() {
				r.URL.RawQuery = "grant=1.old"
			}
			next.ServeHTTP(w, r)
		})
	})
	b.play(s.link(s.record(t, record.Verified), "/replay") + "#side=head")
	expired.Store(true)
	b.click("[data-step=ask]")
	b.shows(".bubble", "You owe 180")
	if expired.Load() {
		t.Error("the bundle was not read again")
	}
}

func testExport(t *testing.T, b tab) {
	s := newSite(t, nil)
	stored := s.record(t, record.Failed)
	page := []byte(get(t, s.link(stored, "/bundles/head/export")).body)
	b.play(s.link(stored, "/replay"))
	both := []byte(get(t, evaluate[string](b, `document.querySelector('.toolbar #export').href`)+"?token="+s.token.Secret).body)
	s.Close()
	onDisk := func(page []byte) string {
		path := filepath.Join(t.TempDir(), "replay.html")
		if err := os.WriteFile(path, page, 0o600); err != nil {
			t.Fatal(err)
		}
		return "file://" + path
	}
	b.play(onDisk(both))
	b.shows(".pane.base .changed", "200")
	b.shows(".pane.head .changed", "190")
	b.play(onDisk(page))
	b.click("[data-step=health]")
	b.shows(".pane", replaytest.Markup)
	b.click("[data-step=cart]")
	b.await(`document.querySelector('.pane img')?.naturalWidth === 320 && getComputedStyle(panes).display === 'grid'`)
	b.inert()

	encoded := func(total string) []byte {
		return base64.StdEncoding.AppendEncode(nil, []byte(`{"id":12345678901234567890,"total":`+total+`}`))
	}
	b.play(onDisk(bytes.Replace(page, encoded("190"), encoded("180"), 1)))
	b.click("[data-step=order]")
	b.refused()

	b.open(onDisk(bytes.Replace(page, []byte(">eyJwcm9qZWN0b3Ii"), []byte(">eyJwcm9qZWN0b3Ij"), 1)))
	b.shows("#player", "did not hash")
	b.hides("#player", "Play")
}

// BenchmarkPlayer opens a run of 100,000 entries in twin mode, and seeks to random
// entries. Cold starts from a server that has not read the run.
func BenchmarkPlayer(bench *testing.B) {
	s, b := newSite(bench, nil), startChromium(bench)
	stored := replaytest.Record(bench, s.store, replaytest.Sample{Status: record.Verified, Entries: 100_000})
	// A server holds no second copy of the run, so only its moments are kept here.
	page, player, moments := s.link(stored, ""), s.link(stored, "/replay"), []int64{}
	for _, e := range stored.Run.Entries {
		moments = append(moments, e.At)
	}
	firstPaint := func() float64 {
		b.play(player)
		return evaluate[float64](b, `performance.getEntriesByName('painted')[0].startTime`)
	}
	random := rand.New(rand.NewPCG(1, 1))
	lanes := strings.Fields("step visual action network server database artifact oracle chapter")
	restart := func() { s.Config.Handler = New(Options{Runs: Local(s.store), Access: s.token}) }
	var verdict, next, direct, seeks []float64
	for bench.Loop() {
		restart()
		direct = append(direct, firstPaint())
		restart()
		b.open(page)
		const painted = `performance.getEntriesByName('first-contentful-paint')[0]?.startTime`
		b.await(painted)
		verdict, next = append(verdict, evaluate[float64](b, painted)), append(next, firstPaint())
		for i := range 45 {
			time.Sleep(200 * time.Millisecond) // a person's pace
			seeks = append(seeks, b.seek("lane=%s&t=%d", lanes[i%len(lanes)], moments[random.IntN(len(moments))]))
		}
	}
	quantile := func(samples []float64, percent int) float64 {
		return slices.Sorted(slices.Values(samples))[len(samples)*percent/100]
	}
	bench.ReportMetric(quantile(verdict, 50), "ms/run-page")
	bench.ReportMetric(quantile(next, 50), "ms/player-next")
	bench.ReportMetric(quantile(direct, 50), "ms/player-direct")
	bench.ReportMetric(quantile(seeks, 50), "ms/seek-p50")
	bench.ReportMetric(quantile(seeks, 95), "ms/seek-p95")
}
