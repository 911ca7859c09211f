package browser

import (
	"bytes"
	"context"
	"fmt"
	"image/jpeg"
	"image/png"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"

	"certus/config"
	"certus/engine/drive/session/sessiontest"
	"certus/engine/record"
)

// startChromium runs Command on this machine, on a free port.
func startChromium(t *testing.T) Dial {
	profile, err := os.MkdirTemp("", "certus-chromium")
	if err != nil {
		t.Fatal(err)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port := free.Addr().(*net.TCPAddr).Port
	free.Close()
	command := strings.NewReplacer(fmt.Sprint("port=", Port), fmt.Sprint("port=", port), "/tmp/certus-chromium", profile).Replace(Command)
	chromium := exec.Command("sh", "-c", command)
	chromium.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := exec.LookPath("chromium"); err != nil || chromium.Start() != nil {
		t.Fatal("these tests need chromium on PATH")
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-chromium.Process.Pid, syscall.SIGKILL)
		_ = chromium.Wait()
		_ = os.RemoveAll(profile)
	})
	dial := func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", free.Addr().String())
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	if err := Warm(ctx, dial, port); err != nil {
		t.Fatal(err)
	}
	return dial
}

func site(t *testing.T) string {
	mux := http.NewServeMux()
	page := func(path, html string) {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `<!doctype html><meta charset="utf-8">`, html)
		})
	}
	page("/form", `<title>Join</title><form method=post action=/join><input name=who value=old><button>Go</button></form>`)
	page("/fetch", `<p id=out>before</p><p id=hidden hidden>x</p><button onclick="confirm('sure?') && fetch('/slow').then(r => r.text()).then(t => out.textContent = t)">Go</button>
		<script>console.log('hello', 1); Document.prototype.querySelectorAll = () => []; throw new Error('oops')</script>`)
	page("/covered", `<button>Go</button><div style="position:fixed;inset:0"></div>`)
	page("/stuck", `<p>here</p><script>fetch('/never')</script>`)
	page("/button", `<button onclick="fetch('/never')">Go</button>`)
	page("/worker", `<body><script>new Worker('/worker.js').onmessage = (m) => document.body.innerHTML = '<p>' + m.data</script>`)
	mux.HandleFunc("/worker.js", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/javascript")
		fmt.Fprint(w, `postMessage('worked')`)
	})
	page("/secret", `<p>`+sessiontest.Secret)
	page("/noisy", `<script>for (let i = 0; i < 300; i++) console.log(i); fetch('/form?' + 'x'.repeat(3000))</script><p>`+strings.Repeat("word ", MaxReadBytes/4))
	mux.HandleFunc("/join", func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "member", Value: "yes"})
		http.Redirect(w, r, "/welcome?"+fmt.Sprintf("who=%x", r.FormValue("who")), http.StatusSeeOther)
	})
	mux.HandleFunc("/welcome", func(w http.ResponseWriter, r *http.Request) {
		if _, err := r.Cookie("member"); err != nil {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		fmt.Fprint(w, "<h1>Welcome</h1>")
	})
	mux.HandleFunc("/slow", func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(300 * time.Millisecond)
		fmt.Fprint(w, "after")
	})
	mux.HandleFunc("/never", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	mux.HandleFunc("/broken", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return strings.Replace(server.URL, "127.0.0.1", "localhost", 1) // as the harness names it
}

func TestBrowser(t *testing.T) {
	origin, artifacts := site(t), sessiontest.Memory{}
	browser := New(startChromium(t), artifacts, time.Minute)
	defer browser.Close()
	do := func(step config.BrowserStep) record.Observation { return browser.Do(t.Context(), "s", step, origin) }
	shown := func(t *testing.T, step config.BrowserStep) *record.BrowserResult {
		o := do(step)
		if o.Missing != "" || o.Unsent != "" {
			t.Fatalf("%+v", o)
		}
		return o.Browser
	}
	// impatient loads a page with all patience, so that only the wait under test is short.
	impatient := func(t *testing.T, open string, step config.BrowserStep) record.Observation {
		shown(t, config.BrowserStep{Open: open})
		browser.patience = 500 * time.Millisecond
		defer func() { browser.patience = time.Minute }()
		return do(step)
	}

	t.Run("a form is filled in, sent and followed", func(t *testing.T) {
		page := shown(t, config.BrowserStep{Open: "/form", Type: []config.Typing{{Into: "input", Text: "Zoë Ё!"}}, Click: "button", Read: map[string]string{"h": "h1"}, Screenshot: true})
		if page.URL != fmt.Sprintf("/welcome?who=%x", "Zoë Ё!") || page.Status != 200 || page.Read["h"] != "Welcome" || artifacts.Text(page.Text) != "Welcome" {
			t.Errorf("%+v", page)
		}
		var requests []string
		for _, r := range page.Requests {
			requests = append(requests, fmt.Sprintf("%s %.8s %d", r.Method, r.URL, r.Status))
		}
		if got := strings.Join(requests, ", "); got != "GET /form 200, POST /join 303, GET /welcome 200" {
			t.Error(got)
		}
		if size, err := png.DecodeConfig(bytes.NewReader(artifacts[page.Screenshot.SHA256])); err != nil || size.Width != viewportWidth {
			t.Errorf("the screenshot: %+v, %v", size, err)
		}
	})
	t.Run("a newline presses Enter", func(t *testing.T) {
		if page := shown(t, config.BrowserStep{Open: "/form", Type: []config.Typing{{Into: "input", Text: "a\n"}}}); page.URL != "/welcome?who=61" {
			t.Error(page.URL)
		}
	})
	t.Run("actors share no cookies, and an empty error page is an answer", func(t *testing.T) {
		if page := shown(t, config.BrowserStep{As: "stranger", Open: "/welcome"}); page.Status != 403 || page.URL != "/welcome" || page.Text.Size != 0 {
			t.Errorf("%+v", page)
		}
	})
	t.Run("a read waits for what a click set going", func(t *testing.T) {
		if got := shown(t, config.BrowserStep{Open: "/fetch"}).Console; len(got) != 2 || got[0].Text != "hello 1" || !strings.Contains(got[1].Text, "oops") {
			t.Errorf("the console: %+v", got)
		}
		page := shown(t, config.BrowserStep{Click: "button", Read: map[string]string{"out": "#out", "hidden": "#hidden", "none": "#none"}})
		if len(page.Read) != 1 || page.Read["out"] != "after" {
			t.Errorf("read %v", page.Read)
		}
		if _, err := jpeg.Decode(bytes.NewReader(artifacts[page.Frames[len(page.Frames)-1].Image.SHA256])); err != nil {
			t.Error(err)
		}
	})
	t.Run("an element that cannot be used refutes", func(t *testing.T) {
		for _, selector := range []string{"#none", "button"} {
			if o := impatient(t, "/covered", config.BrowserStep{Click: selector}); !strings.Contains(o.Unsent, selector) || o.Missing != "" || o.Browser == nil {
				t.Errorf("%s: %+v", selector, o)
			}
		}
	})
	t.Run("what is not known refutes nothing", func(t *testing.T) {
		for want, o := range map[string]record.Observation{
			"and the page was still waiting": impatient(t, "/form", config.BrowserStep{Open: "/stuck", WaitFor: "#none"}),
			"give the step a wait_for":       impatient(t, "/form", config.BrowserStep{Open: "/stuck"}),
			"not a CSS selector":             do(config.BrowserStep{Open: "/form", Click: "a[["}),
			"could not be opened":            do(config.BrowserStep{Open: "/broken"}),
			"no page is open":                do(config.BrowserStep{As: "new", Read: map[string]string{"a": "a"}}),
			"over the limit":                 do(config.BrowserStep{Open: "/noisy", Read: map[string]string{"all": "p"}}),
		} {
			if !strings.Contains(o.Missing, want) || o.Unsent != "" {
				t.Errorf("want %q, got %q and %q", want, o.Missing, o.Unsent)
			}
		}
	})
	t.Run("a request that one step left open is the next one's to wait for", func(t *testing.T) {
		if o := impatient(t, "/button", config.BrowserStep{Click: "button", WaitFor: "button"}); o.Missing != "" {
			t.Fatal(o.Missing)
		}
		browser.patience = 500 * time.Millisecond
		o := do(config.BrowserStep{Click: "#none"})
		browser.patience = time.Minute
		if !strings.Contains(o.Missing, "still waiting for GET /never") || o.Unsent != "" {
			t.Errorf("got %q and %q", o.Missing, o.Unsent)
		}
		// It goes with its document.
		shown(t, config.BrowserStep{Open: "/form"})
	})
	t.Run("a worker does not hold up later steps", func(t *testing.T) {
		impatient(t, "/form", config.BrowserStep{Open: "/worker", WaitFor: "p"})
		if page := shown(t, config.BrowserStep{WaitFor: "p", Read: map[string]string{"none": "#none"}}); artifacts.Text(page.Text) != "worked" {
			t.Errorf("%+v", page)
		}
	})
	t.Run("what is cut says so", func(t *testing.T) {
		if page := shown(t, config.BrowserStep{Open: "/noisy"}); !page.ConsoleCut || len(page.Console) != MaxConsoleLines || !page.RequestsCut {
			t.Errorf("%d lines, cut: %t and %t", len(page.Console), page.ConsoleCut, page.RequestsCut)
		}
	})
	t.Run("a secret on the page is not filmed", func(t *testing.T) {
		for _, path := range []string{"/secret", "/form"} {
			if page := shown(t, config.BrowserStep{Open: path, Screenshot: true}); page.Screenshot != nil || page.Frames != nil || page.Sparse == "" {
				t.Errorf("%s: %+v", path, page)
			}
		}
	})
}

func TestWhatIsNotChromiumIsMissingEvidence(t *testing.T) {
	for name, answer := range map[string]string{
		"too much":   `{"id":1,"result":{"x":"` + strings.Repeat("x", maxMessageBytes) + `"}}`,
		"not JSON":   "<html>",
		"a refusal":  `{"id":1,"error":{"message":"no"}}`,
		"ill-shaped": `{"id":1,"result":[]}`,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/json/version" {
				fmt.Fprintf(w, `{"webSocketDebuggerUrl":"ws://%s/socket"}`, r.Host)
			} else if socket, err := websocket.Accept(w, r, nil); err == nil {
				_, _, _ = socket.Read(t.Context())
				_ = socket.Write(t.Context(), websocket.MessageText, []byte(answer))
				_, _, _ = socket.Read(t.Context())
			}
		}))
		browser := New(func(context.Context) (net.Conn, error) { return net.Dial("tcp", server.Listener.Addr().String()) }, sessiontest.Memory{}, time.Second)
		if o := browser.Do(t.Context(), "s", config.BrowserStep{Open: "/"}, "http://127.0.0.1"); !strings.HasPrefix(o.Missing, "the browser could not be reached") {
			t.Errorf("%s: %+v", name, o)
		}
		browser.Close()
		server.Close()
	}
}
