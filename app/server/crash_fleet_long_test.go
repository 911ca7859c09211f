//go:build long && s3

package server_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"certus/app/server/servertest"
	"certus/app/store"
	"certus/app/store/storetest"
	"certus/scm/github/githubtest"
	"certus/scm/scmtest"
)

var fleetKills = flag.Int("kills", 168, "how often a fleet is killed; app/e2e's trial with real guests makes it up to 200")

func TestAFleetKilledAtRandomEndsEachCheckOnce(t *testing.T) {
	postgres, scriptedKills := storetest.NewPostgres(t), *fleetKills
	s := newSite(t, githubtest.New(t), fmt.Sprintf("database: %s\nartifacts: %s\nworker: {cpus: 4, lost_after: 2s}", postgres.NewDatabase(), storetest.NewBucket(t)))
	const server, database = 0, 3
	names, data := []string{"the server", "a worker", "a worker", "the database"}, []string{t.TempDir(), t.TempDir(), t.TempDir()}
	must(t, os.WriteFile(filepath.Join(data[server], "no-worker"), nil, 0o600))
	kill, url := []func(){database: postgres.Stop}, ""
	start := func(host int) {
		if host == database {
			postgres.Start()
			return
		}
		_, kill[host] = s.spawn(data[host])
		servertest.Get(t, s.url+"/healthz") // A host needs the database to start.
		if host == server {
			url = s.url
		}
		s.url = url
	}
	for host := range data {
		start(host)
	}
	backlog := func() (b store.Backlog, known bool) {
		known = s.db.View(t.Context(), func(tx *store.Tx) { b = tx.Backlog() }) == nil
		return b, known
	}

	scripts := []struct{ words, conclusion string }{{"works", "success"}, {"fails", "failure"}, {"host-fails-once", "success"}}
	random, killed := rand.New(rand.NewPCG(20, uint64(scriptedKills))), map[string]int{}
	for i := range scriptedKills {
		s.await("the fleet to keep up", func() bool { b, known := backlog(); return known && b.Deliveries+b.Queued+b.Running < 4 })
		branch := fmt.Sprint("topic-", i)
		s.commit(branch, feature(fmt.Sprint("dawdles ", i, " ", scripts[i%len(scripts)].words)))
		_, hook := s.forge.Open(scmtest.Proposal{Branch: branch})
		s.await("the webhook to be acknowledged", func() bool { return hook.Post(t, s.hookURL())/100 == 2 })
		time.Sleep(time.Duration(random.IntN(900)) * time.Millisecond)
		victim := random.IntN(len(kill))
		kill[victim]()
		killed[names[victim]]++
		time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
		start(victim)
	}
	s.await("the fleet to finish", func() bool { b, known := backlog(); return known && b == store.Backlog{} })
	for i := range scriptedKills {
		s.expect(i+1, scripts[i%len(scripts)].conclusion, "")
	}
	if checks := s.forge.CheckRuns(); len(checks) != scriptedKills {
		t.Errorf("%d check runs for %d pull requests: %q", len(checks), scriptedKills, checks)
	}
	t.Logf("killed %v; runs were begun %d times", killed, strings.Count(s.log.String(), "run started"))
}
