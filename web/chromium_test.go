package web

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// tab is a page in headless Chromium, which can reach only loopback.
type tab struct {
	testing.TB
	ctx context.Context
}

func startChromium(t testing.TB) tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, cancel := chromedp.NewContext(allocator)
	t.Cleanup(func() {
		cancel()
		stop()
	})
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("these tests need chromium on PATH: %v", err)
	}
	return tab{t, ctx}
}

// run is a subtest in the same page.
func (b tab) run(t *testing.T, name string, test func(*testing.T, tab)) {
	t.Run(name, func(t *testing.T) { test(t, tab{t, b.ctx}) })
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, 2*time.Minute)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

func evaluate[T any](b tab, script string) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	if err != nil {
		b.Fatalf("%s: %v", script, err)
	}
	return value
}

// await waits, across reloads, for a condition in the page.
func (b tab) await(condition string) {
	b.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if met, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+condition+")")); met {
			return
		}
	}
	b.Fatalf("never true: %s\n%s", condition, b.text("body"))
}

const painted = `performance.getEntriesByName('painted').length`

// play opens a player, and waits for its first paint.
func (b tab) play(address string) {
	b.Helper()
	b.do(chromedp.Navigate(address))
	b.await(painted)
}

// seek goes to a moment as a pasted link does, and returns the milliseconds until it was shown.
func (b tab) seek(format string, args ...any) float64 {
	b.Helper()
	return evaluate[float64](b, fmt.Sprintf(`new Promise((resolve) => {
		const start = performance.now();
		const observer = new MutationObserver(() => {
			if (player.ariaBusy === 'true') return;
			observer.disconnect();
			document.body.getBoundingClientRect();
			resolve(performance.now() - start);
		});
		observer.observe(player, { attributeFilter: ['aria-busy'] });
		history.replaceState(null, '', %q);
		dispatchEvent(new Event('hashchange'));
	})`, "#"+fmt.Sprintf(format, args...)))
}

// prefer sets the system's colour scheme.
func (b tab) prefer(scheme string) {
	b.Helper()
	params := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, params); err != nil {
		b.Fatal(err)
	}
}

func (b tab) click(selector string) {
	b.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b tab) text(selector string) string {
	b.Helper()
	return evaluate[string](b, fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => e.innerText).join('\n')`, selector))
}

// shows waits for an element to hold each text.
func (b tab) shows(selector string, texts ...string) {
	b.Helper()
	for _, text := range texts {
		b.await(fmt.Sprintf(`[...document.querySelectorAll(%q)].some((e) => e.innerText.includes(%q))`, selector, text))
	}
}

func (b tab) hides(selector, text string) {
	b.Helper()
	if shown := b.text(selector); strings.Contains(shown, text) {
		b.Errorf("%s shows %q: %s", selector, text, shown)
	}
}

// inert fails if the sample's markup became an element or ran.
func (b tab) inert() {
	b.Helper()
	if evaluate[bool](b, `'injected' in window || Boolean(document.querySelector('a[href^=javascript]'))`) {
		b.Error("recorded text became markup")
	}
}
