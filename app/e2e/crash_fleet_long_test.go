//go:build long && s3

package e2e_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"certus/app/server/servertest"
	"certus/app/store/storetest"
	"certus/engine/change/changetest"
	"certus/engine/ledger"
	"certus/engine/record"
	"certus/scm/github/githubtest"
	"certus/scm/scmtest"
)

var fleetKills = flag.Int("kills", 32, "how often a fleet with real guests is killed; app/server's trial makes it up to 200")

// Each pull request meets up to one kill each of the server, the worker, QEMU and the database.
func TestAFleetKilledAmongRealGuestsNeverOpensTheGate(t *testing.T) {
	forge, postgres := githubtest.New(t), storetest.NewPostgres(t)
	in := install(t, forge, fmt.Sprintf("database: %s\nartifacts: %s\n", postgres.NewDatabase(), storetest.NewBucket(t))+
		"metrics_listen: 127.0.0.1:0\npolicy: {repeats: 1, mutants: {max: 0}}\nworker: {lost_after: 5s}")
	front, repo := t.TempDir(), changetest.At(t, shopRepo(t))
	startServer := func() { in.server = in.spawn(front, "serve", "--no-worker") }
	startServer()
	worker, pulls := in.spawn(in.data, "worker"), 0
	propose := func() (number int) {
		pulls++
		branch := fmt.Sprint("topic-", pulls)
		repo.Git("checkout", "-q", "-b", branch, "verified")
		repo.Commit(changetest.Files{"README.md": branch})
		forge.Import(repo.Dir)
		number, hook := forge.Open(scmtest.Proposal{Branch: branch})
		servertest.Await(t, "the webhook to be acknowledged", time.Minute, func() bool { return hook.Post(t, in.hookURL())/100 == 2 })
		return number
	}

	// A first run builds the world, and shows how long the rest will take.
	in.expect(propose(), "success", record.Verified)
	runs, err := ledger.Open(in.data)
	storetest.Must(t, err)
	first, err := runs.List()
	storetest.Must(t, err)
	span := time.Duration(first[0].Verdict.Timings.ForkMS+first[0].Verdict.Timings.GuestMS) * time.Millisecond

	random := rand.New(rand.NewPCG(20, uint64(*fleetKills)))
	victims := []struct {
		name string
		kill func() bool
	}{
		{"the server", func() bool { in.kill(in.server); startServer(); return true }},
		{"the worker", func() bool { in.kill(worker); worker = in.spawn(in.data, "worker"); return true }},
		{"the database", func() bool { postgres.Stop(); postgres.Start(); return true }},
		{"QEMU", func() bool {
			guests := worker.guests()
			return len(guests) > 0 && syscall.Kill(guests[random.IntN(len(guests))], syscall.SIGKILL) == nil
		}},
	}
	killed, verdicts := map[string]int{}, map[string]int{}
	for kills := 0; kills < *fleetKills; {
		number, guestsKilled := propose(), killed["QEMU"]
		for _, i := range random.Perm(len(victims)) {
			servertest.Await(t, "a guest", proofTime, func() bool { return len(worker.guests()) > 0 || ended(forge.Shown(number)) })
			time.Sleep(time.Duration(random.Float64() * float64(span) / 2))
			if ended(forge.Shown(number)) {
				span = span * 3 / 4 // Runs are quicker than the first was, and waiting past their end kills nothing.
				break
			}
			if kills < *fleetKills && victims[i].kill() {
				t.Logf("killed %s, for pull request %d", victims[i].name, number)
				killed[victims[i].name]++
				kills++
			}
		}
		in.await(number, "a verdict", ended)
		// A guest that is lost once it is driven is missing evidence, which holds the merge.
		if shown := forge.Shown(number); killed["QEMU"] > guestsKilled && strings.HasPrefix(shown.Title, "INCONCLUSIVE") {
			in.expect(number, "action_required", record.Inconclusive)
		} else {
			in.expect(number, "success", record.Verified)
		}
		verdicts[forge.Shown(number).State]++
	}
	in.stop(worker)
	if checks := forge.CheckRuns(); len(checks) != pulls {
		t.Errorf("%d pull requests got the check runs %q", pulls, checks)
	}
	t.Logf("killed %v; the checks ended as %v", killed, verdicts)
}
