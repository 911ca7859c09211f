package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"certus/app/server/servertest"
	"certus/engine/ledger"
	"certus/engine/record"
	"certus/sandbox/libvirt"
	"certus/sandbox/sandboxtest"
	"certus/scm/github/githubtest"
	"certus/scm/gitlab/gitlabtest"
	"certus/scm/scmtest"
)

// proofTime allows for building an image under emulation.
const proofTime = 15 * time.Minute

// installation is `certus serve`, with real guests, and the shop on a stand-in platform.
type installation struct {
	t          *testing.T
	forge      scmtest.Forge
	data, file string
	server     *exec.Cmd
	url        string
	// lives holds the folder of guests of each process that has been the server.
	lives []string
}

func install(t *testing.T, forge scmtest.Forge, settings string) *installation {
	sandboxtest.Options(t)
	forge.Import(shopRepo(t))
	in := &installation{t: t, forge: forge, data: t.TempDir(), file: filepath.Join(t.TempDir(), "server.yaml")}
	settings += "\nlisten: 127.0.0.1:0\npublic_url: https://certus.example.com\nisolation: {allow_emulation: true}\ncache: {max_size: 1TiB}\n"
	if err := os.WriteFile(in.file, []byte(servertest.Section(forge)+settings), 0o600); err != nil {
		t.Fatal(err)
	}
	return in
}

func (in *installation) start() {
	t := in.t
	log, err := os.CreateTemp(t.TempDir(), "log")
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	server := invoke(t, in.data, "serve", "--config", in.file).Cmd
	server.Stdout, server.Stderr = log, log
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	logged := func() []byte { text, _ := os.ReadFile(log.Name()); return text }
	t.Cleanup(func() {
		if server.ProcessState == nil {
			_ = server.Wait()                      // the test's context has killed it
			_ = libvirt.Reap(sandboxtest.Cache(t)) // the test has failed already
		}
		if t.Failed() {
			t.Logf("%s", logged())
		}
	})
	var address [][]byte
	servertest.Await(t, "the server to listen", time.Minute, func() bool {
		address = regexp.MustCompile(`"address":"(.*?)"`).FindSubmatch(logged())
		return address != nil
	})
	in.server, in.url = server, fmt.Sprintf("http://%s/webhooks/%s", address[1], in.forge.Kind())
}

func (in *installation) signal(signal syscall.Signal) error {
	if live := sandboxtest.LiveDir(in.server.Process.Pid); live != "" {
		in.lives = append(in.lives, live)
	}
	if err := in.server.Process.Signal(signal); err != nil {
		in.t.Fatal(err)
	}
	return in.server.Wait()
}

// stop drains the server, and checks that neither it nor any before it left a guest.
func (in *installation) stop() {
	if err := in.signal(syscall.SIGTERM); err != nil {
		in.t.Errorf("after SIGTERM: %v", err)
	}
	for _, live := range in.lives {
		disks, _ := filepath.Glob(live + "/guests/*")
		if guests := sandboxtest.Guests(live); len(guests)+len(disks) > 0 {
			in.t.Errorf("left processes %v and disks %v", guests, disks)
		}
	}
}

func (in *installation) send(hook scmtest.Webhook) {
	if status := hook.Post(in.t, in.url); status/100 != 2 {
		in.t.Fatalf("the webhook was answered with %d", status)
	}
}

func (in *installation) open(branch string) int {
	number, hook := in.forge.Open(scmtest.Proposal{Branch: branch})
	in.send(hook)
	return number
}

func (in *installation) await(number int, what string, ready func(title string) bool) {
	in.t.Helper()
	servertest.Await(in.t, what, proofTime, func() bool { return ready(in.forge.Shown(number).Title) })
}

func running(title string) bool { return strings.HasPrefix(title, "RUNNING") }
func ended(title string) bool {
	return title != "" && !running(title) && !strings.HasPrefix(title, "QUEUED")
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

func TestAGitHubWebhookGetsAVerdictFromRealGuests(t *testing.T) {
	forge := githubtest.New(t)
	in := install(t, forge, "")
	in.start()
	number := in.open("verified")
	in.await(number, "progress", running)
	first := in.expect(number, "success", record.Verified)
	if !strings.Contains(first.Summary, "Evidence root: `sha256:") {
		t.Errorf("no evidence root in:\n%s", first.Summary)
	}

	// The second run is under way when SIGTERM comes, and is drained.
	in.send(forge.PressButton(number))
	in.await(number, "the Re-run button to start a run", running)
	in.stop()
	if second := in.expect(number, "success", record.Verified); second.URL == first.URL {
		t.Error("the Re-run button started no new run")
	}
}

func TestAGitLabWebhookGetsAVerdictFromRealGuests(t *testing.T) {
	in := install(t, gitlabtest.New(t), "policy: {repeats: 1}")
	in.start()
	shown := in.expect(in.open("failed"), "failed", record.Failed)
	if !strings.Contains(shown.Summary, "160") || len(shown.Annotations) == 0 {
		t.Errorf("want the measurement, and a comment on the claim: %+v", shown)
	}
	in.stop()
}

// killRuns kills the server at seeded moments of real runs, twice for each pull request.
func killRuns(t *testing.T, pulls int) {
	forge := githubtest.New(t)
	in := install(t, forge, "policy: {repeats: 1}\nworker: {lost_after: 5s}")
	random := rand.New(rand.NewPCG(9, uint64(pulls)))
	in.start()
	// A first run builds the world, and shows how long the rest will take.
	number := in.open("verified")
	in.expect(number, "success", record.Verified)
	runs, err := ledger.Open(in.data)
	if err != nil {
		t.Fatal(err)
	}
	list := func() []ledger.Summary {
		all, err := runs.List()
		if err != nil {
			t.Fatal(err)
		}
		return all
	}
	timings := list()[0].Verdict.Timings
	span := time.Duration(2*(timings.ForkMS+timings.GuestMS)) * time.Millisecond

	for range pulls {
		in.send(forge.Close(number))
		before := list()[0].Header.Started
		number = in.open("verified")
		for range 2 {
			servertest.Await(t, "the run to begin, or begin again", proofTime, func() bool {
				newest := list()[0]
				return newest.Header.Started.After(before) || newest.Verdict != nil && newest.Header.PullRequest.Number == number
			})
			before = list()[0].Header.Started
			wait := time.Duration(random.Float64() * float64(span))
			time.Sleep(wait)
			_ = in.signal(syscall.SIGKILL) // Wait reports the signal
			t.Logf("killed %s into a run", wait.Round(time.Millisecond))
			in.start()
		}
		servertest.Await(t, "the new check", proofTime, func() bool { return filepath.Base(forge.Shown(number).URL) == list()[0].Header.Run })
		in.expect(number, "success", record.Verified)
	}
	in.stop()
	if all, checks := list(), forge.CheckRuns(); len(all) != pulls+1 || len(checks) != pulls+1 {
		t.Errorf("%d pull requests got %d ledgers and the check runs %q", pulls+1, len(all), checks)
	}
}

func TestAServerKilledInRealRunsLosesNothing(t *testing.T) { killRuns(t, 1) }
