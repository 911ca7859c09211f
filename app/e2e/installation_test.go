package e2e_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"certus/app/server/servertest"
	"certus/engine/record"
	"certus/sandbox/libvirt"
	"certus/sandbox/sandboxtest"
	"certus/scm/scmtest"
)

// proofTime allows for building an image under emulation.
const proofTime = 15 * time.Minute

// installation is `certus serve`, with real guests, and the shop on a stand-in platform.
type installation struct {
	t     testing.TB
	forge scmtest.Forge
	file  string
	// data is the folder of the host that proves.
	data   string
	server *process
	// launcher is a command that ends by executing its arguments.
	launcher []string
	// lives holds the folder of guests of each process that has ended.
	lives []string
}

func install(t testing.TB, forge scmtest.Forge, settings string) *installation {
	sandboxtest.Options(t)
	forge.Import(shopRepo(t))
	in := &installation{t: t, forge: forge, data: t.TempDir(), file: filepath.Join(t.TempDir(), "server.yaml")}
	settings += "\nlisten: 127.0.0.1:0\npublic_url: https://certus.example.com\nisolation: {allow_emulation: true}\ncache: {max_size: 1TiB}\n"
	if err := os.WriteFile(in.file, []byte(servertest.Section(forge)+settings), 0o600); err != nil {
		t.Fatal(err)
	}
	return in
}

// process is a server or a worker. Its url is the first address that it listens on.
type process struct {
	*exec.Cmd
	data, url, log string
}

func (p *process) logged() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

func (p *process) guests() []int { return sandboxtest.Guests(sandboxtest.LiveDir(p.Process.Pid)) }

// spawn starts a command of certus, and returns once it listens.
func (in *installation) spawn(data string, args ...string) *process {
	t := in.t
	log, err := os.CreateTemp(t.TempDir(), "log")
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	p := &process{Cmd: invoke(t, data, append([]string{args[0], "--config", in.file}, args[1:]...)...).Cmd, data: data, log: log.Name()}
	if in.launcher != nil {
		p.Path, p.Args = in.launcher[0], slices.Concat(in.launcher, p.Args)
	}
	p.Stdout, p.Stderr = log, log
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if p.ProcessState == nil {
			_ = p.Wait()                           // the test's context has killed it
			_ = libvirt.Reap(sandboxtest.Cache(t)) // the test has failed already
		}
		if t.Failed() {
			t.Log(p.logged())
		}
	})
	var address []string
	servertest.Await(t, "certus "+args[0]+" to listen", time.Minute, func() bool {
		address = regexp.MustCompile(`"address":"(.*?)"`).FindStringSubmatch(p.logged())
		return address != nil
	})
	p.url = "http://" + address[1]
	return p
}

func (in *installation) start() { in.server = in.spawn(in.data, "serve") }

func (in *installation) signal(p *process, signal syscall.Signal) error {
	if live := sandboxtest.LiveDir(p.Process.Pid); live != "" {
		in.lives = append(in.lives, live)
	}
	if err := p.Process.Signal(signal); err != nil {
		in.t.Fatal(err)
	}
	return p.Wait()
}

func (in *installation) kill(p *process) {
	_ = in.signal(p, syscall.SIGKILL) // Wait reports the signal
}

// stop drains the workers and the server, and checks that no process left a guest.
func (in *installation) stop(workers ...*process) {
	for _, p := range append(workers, in.server) {
		if err := in.signal(p, syscall.SIGTERM); err != nil {
			in.t.Errorf("after SIGTERM: %v", err)
		}
	}
	for _, live := range in.lives {
		wantNoGuests(in.t, live)
	}
}

func (in *installation) hookURL() string {
	return fmt.Sprintf("%s/webhooks/%s", in.server.url, in.forge.Kind())
}

func (in *installation) send(hook scmtest.Webhook) {
	if status := hook.Post(in.t, in.hookURL()); status/100 != 2 {
		in.t.Fatalf("the webhook was answered with %d", status)
	}
}

func (in *installation) open(branch string) int {
	number, hook := in.forge.Open(scmtest.Proposal{Branch: branch})
	in.send(hook)
	return number
}

func (in *installation) await(number int, what string, ready func(scmtest.Shown) bool) {
	in.t.Helper()
	servertest.Await(in.t, what, proofTime, func() bool { return ready(in.forge.Shown(number)) })
}

func running(s scmtest.Shown) bool { return strings.HasPrefix(s.Title, "RUNNING") }

// ended goes by the state, since a verdict's title comes before it.
func ended(s scmtest.Shown) bool {
	return !slices.Contains([]string{"", "queued", "in_progress", "pending", "running"}, s.State)
}

// expect waits for the verdict, and has `certus verify` check the run that it links to.
func (in *installation) expect(number int, state string, status record.Status) scmtest.Shown {
	in.t.Helper()
	in.await(number, "a verdict", ended)
	shown := in.forge.Shown(number)
	if shown.State != state || !strings.HasPrefix(shown.Title, string(status)+":") {
		in.t.Fatalf("got %s, %s; want %s, %s\n%s", shown.State, shown.Title, state, status, shown.Summary)
	}
	invoke(in.t, in.data, "verify", filepath.Base(shown.URL)).wantExit(in.t, 0)
	return shown
}
