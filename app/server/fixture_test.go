package server_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"certus/app/server"
	"certus/app/server/servertest"
	"certus/app/store"
	"certus/app/store/storetest"
	"certus/config"
	"certus/engine/change/changetest"
	"certus/scm/github/githubtest"
	"certus/scm/scmtest"
)

type files = changetest.Files

const (
	envFile   = "image: {debian: bookworm}\nresources: {memory: 256MiB}\n"
	claimFile = `claim: The report is new
feature: reports
plan: [{id: report, exec: {run: ./report}}]
obligations:
  - {id: works, expect: [{observe: report.exit_code, equals: 0}]}
`
	deferred = "  - {id: banner, statement: The page shows a banner, defer: {frontier: browser, reason: It ships later}}\n"
)

const tick = 40 * time.Millisecond

// buffer collects a log.
type buffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// site is a repository on a stand-in platform, and a server that it sends webhooks to.
type site[F scmtest.Forge] struct {
	t        testing.TB
	forge    F
	repo     *changetest.Repo
	settings string
	data     string
	prover   *scripted
	db       *store.DB
	log      buffer

	url string
	// drain is the first SIGTERM, hurry the second, and wait returns once the server has.
	drain, hurry, wait func()
}

// newSite takes more lines for the server's file. It starts no server.
func newSite[F scmtest.Forge](t testing.TB, forge F, settings string) *site[F] {
	s := &site[F]{t: t, forge: forge, repo: changetest.New(t), data: t.TempDir()}
	s.settings = servertest.Section(forge) + settings
	s.prover = &scripted{data: s.data, gate: make(chan struct{})}
	s.repo.Commit(files{config.EnvPath: envFile})
	var err error
	s.db, err = store.Open(t.Context(), s.config().Database.Value, s.data)
	must(t, err)
	t.Cleanup(func() {
		s.db.Close()
		if t.Failed() {
			t.Log(s.log.String())
		}
	})
	return s
}

func onGitHub(t *testing.T, settings string) *site[*githubtest.Forge] {
	t.Parallel()
	return newSite(t, githubtest.New(t), settings).start()
}

func (s *site[F]) config() *config.Server {
	settings, err := config.ParseServer("server.yaml", []byte(s.settings))
	must(s.t, err)
	return settings
}

func (s *site[F]) start() *site[F] {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(s.t, err)
	s.url = "http://" + listener.Addr().String()
	settings := s.config()
	settings.PublicURL = s.url
	srv, err := server.New(s.t.Context(), server.Options{
		Config: settings, Data: s.data, Cache: s.data + "/cache", Prover: s.prover,
		Log: slog.New(slog.NewTextHandler(&s.log, nil)), Out: &s.log, Tick: tick,
	})
	must(s.t, err)
	ctx, drain := context.WithCancel(context.Background())
	hurried, hurry := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer srv.Close()
		if err := srv.Run(ctx, hurried, listener, nil); err != nil {
			s.t.Error(err)
		}
	}()
	s.drain, s.hurry, s.wait = drain, hurry, func() { <-done }
	s.t.Cleanup(func() { drain(); hurry(); <-done })
	return s
}

func (s *site[F]) stop() { s.drain(); s.hurry(); s.wait() }

var must = storetest.Must

// commit adds to a branch, which starts from main if it is new.
func (s *site[F]) commit(branch string, changes files) string {
	if s.repo.Git("branch", "--list", branch) == "" {
		s.repo.Git("branch", branch, "main")
	}
	s.repo.Git("checkout", "-q", branch)
	head := s.repo.Commit(changes)
	s.forge.Import(s.repo.Dir)
	return head
}

// feature is a change with a claim, whose twins do as the script says.
func feature(script string, more ...files) files {
	changes := files{scriptFile: script, ".certus/claims/report.yaml": claimFile}
	for _, extra := range more {
		maps.Copy(changes, extra)
	}
	return changes
}

func (s *site[F]) propose(branch string, changes files) int {
	s.t.Helper()
	s.commit(branch, changes)
	return s.open(scmtest.Proposal{Branch: branch})
}

func (s *site[F]) open(p scmtest.Proposal) int {
	s.t.Helper()
	number, hook := s.forge.Open(p)
	s.send(hook)
	return number
}

func (s *site[F]) hookURL() string { return s.url + "/webhooks/" + string(s.forge.Kind()) }

func (s *site[F]) send(hook scmtest.Webhook) {
	s.t.Helper()
	if status := hook.Post(s.t, s.hookURL()); status/100 != 2 {
		s.t.Fatalf("the webhook was answered with %d", status)
	}
}

func (s *site[F]) view(read func(*store.Tx)) {
	s.t.Helper()
	must(s.t, s.db.View(s.t.Context(), read))
}

func (s *site[F]) await(what string, ready func() bool) {
	s.t.Helper()
	servertest.Await(s.t, what, time.Minute, ready)
}

func (s *site[F]) awaitBacklog(want store.Backlog) {
	s.t.Helper()
	s.await(fmt.Sprintf("the backlog to be %+v", want), func() bool {
		var got store.Backlog
		s.view(func(tx *store.Tx) { got = tx.Backlog() })
		return got == want
	})
}

// settle waits until the server has nothing left to do.
func (s *site[F]) settle() {
	s.t.Helper()
	s.awaitBacklog(store.Backlog{})
}

func (s *site[F]) awaitProofs(n int) {
	s.t.Helper()
	s.await(fmt.Sprint(n, " proofs to begin"), func() bool { requests, _ := s.prover.seen(); return len(requests) >= n })
}

// expect settles, and checks the pull request's state and the start of its title.
func (s *site[F]) expect(number int, state, title string) scmtest.Shown {
	s.t.Helper()
	s.settle()
	shown := s.forge.Shown(number)
	if shown.State != state || !strings.HasPrefix(shown.Title, title) {
		s.t.Fatalf("pull request %d shows %q, %q; want %q, %q\n%s", number, shown.State, shown.Title, state, title, shown.Summary)
	}
	return shown
}

func (s *site[F]) expectProofs(want int) {
	s.t.Helper()
	s.settle()
	if requests, _ := s.prover.seen(); len(requests) != want {
		s.t.Fatalf("%d proofs, want %d", len(requests), want)
	}
}

// say comments, and checks Certus's reply.
func (s *site[F]) say(number int, by scmtest.Person, comment, reply string) {
	s.t.Helper()
	replies := func() int { return strings.Count(strings.Join(s.forge.Shown(number).Comments, "\n"), reply) }
	before := replies()
	s.send(s.forge.Comment(number, by, comment))
	s.await(fmt.Sprintf("the reply %q to %q", reply, comment), func() bool { return replies() == before+1 })
}

func (s *site[F]) incidents() (text string) {
	s.view(func(tx *store.Tx) {
		for _, incident := range tx.Incidents(100) {
			text += incident.Kind + ": " + incident.Message + "\n"
		}
	})
	return text
}

func (s *site[F]) get(path string) (int, string) {
	s.t.Helper()
	return servertest.Get(s.t, s.url+path)
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}
