//go:build s3

package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"certus/app/store/storetest"
	"certus/scm/github/githubtest"
	"certus/scm/scmtest"
)

func TestAFleetOutlivesAWorker(t *testing.T) {
	shared := fmt.Sprintf("database: %s\nartifacts: %s\n", storetest.NewPostgres(t).NewDatabase(), storetest.NewBucket(t))
	s := newSite(t, githubtest.New(t), shared+"worker: {cpus: 2, lost_after: 5s}\npages: {public: '**'}")
	doomed, survivor := t.TempDir(), t.TempDir()
	_, kill := s.spawn(doomed)
	stranded := s.propose("stranded", feature("waits vacuous"))
	s.await("the first worker to be under way", func() bool { return s.forge.Shown(stranded).State == "in_progress" })

	must(t, os.WriteFile(filepath.Join(survivor, "gate-open"), nil, 0o600))
	_, killSurvivor := s.spawn(survivor)
	other := s.propose("other", feature("works"))
	s.await("the second worker to take what the first has no room for", func() bool { return s.forge.Shown(other).State == "success" })
	kill()
	shown := s.expect(stranded, "action_required", "INCONCLUSIVE:")

	// A third host, which has proved nothing, shows the run and signs a waiver into it.
	killSurvivor()
	s.start()
	_, page := s.get(shown.URL[strings.Index(shown.URL, "/runs/"):])
	contains(t, page, "The report is new")
	s.say(stranded, scmtest.Writer, "/certus waive all it is urgent", "Recorded")
	s.expect(stranded, "success", "INCONCLUSIVE (waived)")
	s.expectProofs(0)
}
