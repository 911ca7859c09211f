package server_test

import (
	"slices"
	"strings"
	"testing"

	"certus/app/store"
	"certus/engine/ledger"
	"certus/engine/record"
	"certus/scm/scmtest"
)

func (s *site[F]) merge(number int, branch string) {
	s.t.Helper()
	s.repo.Git("checkout", "-q", "main")
	s.repo.Git("merge", "-q", "--no-edit", branch)
	s.forge.Import(s.repo.Dir)
	s.send(s.forge.Merge(number))
}

func (s *site[F]) expectDebt(statements ...string) (open []record.Debt) {
	s.t.Helper()
	s.settle()
	var got []string
	s.view(func(tx *store.Tx) {
		for _, items := range tx.Debt() {
			open = append(open, items...)
		}
	})
	for _, d := range open {
		got = append(got, d.Statement)
	}
	if !slices.Equal(got, statements) {
		s.t.Fatalf("open debt is %q, want %q", got, statements)
	}
	return open
}

func TestOneFeatureThroughThreePullRequests(t *testing.T) {
	s := onGitHub(t, "")
	const owed = "The page shows a banner"
	arose := s.repo.Git("rev-parse", "main")
	withDebt := feature("works", files{".certus/claims/report.yaml": claimFile + deferred})
	abandoned := s.propose("abandoned", withDebt)
	s.settle()
	s.send(s.forge.Close(abandoned))

	withDebt[scriptFile] = "first"
	first := s.propose("first", withDebt)
	s.expect(first, "success", "VERIFIED_WITH_DEBT:")
	s.expectDebt()
	s.merge(first, "first")
	if open := s.expectDebt(owed); open[0].Base != arose || open[0].Feature != "reports" {
		t.Errorf("debt: %+v", open[0])
	}

	second := s.propose("second", files{".certus/claims/totals.yaml": strings.ReplaceAll(claimFile, "works", "totals")})
	contains(t, s.expect(second, "success", "VERIFIED_WITH_DEBT:").Summary, owed)
	s.merge(second, "second")
	s.expectDebt(owed)

	third := s.propose("third", files{".certus/claims/report.yaml": claimFile +
		"  - {id: banner, statement: " + owed + ", expect: [{observe: report.stdout, contains: banner}]}\n"})
	s.expect(third, "success", "VERIFIED:")
	s.expectDebt(owed)
	s.merge(third, "third")
	s.expectDebt()

	// A late copy of the first merge's event does not bring the debt back.
	s.send(s.forge.Merge(first))
	s.expectDebt()
}

func TestDebtIsRecordedWhenTheMergeComesBeforeTheVerdict(t *testing.T) {
	s := onGitHub(t, "")
	number := s.propose("topic", feature("waits", files{".certus/claims/report.yaml": claimFile + deferred}))
	s.awaitProofs(1)
	s.merge(number, "topic")
	s.awaitBacklog(store.Backlog{Running: 1})
	close(s.prover.gate)
	s.expectDebt("The page shows a banner")
}

func TestAReviewersDeferralBecomesDebt(t *testing.T) {
	s := onGitHub(t, "policy: {require_negative_control: false}")
	number := s.propose("topic", feature("vacuous"))
	s.settle()
	s.say(number, scmtest.Writer, "/certus defer works the fixture comes next week", "Recorded")
	s.expect(number, "success", "VERIFIED_WITH_DEBT:")
	s.merge(number, "topic")
	contains(t, s.expectDebt("The report is new (works)")[0].Reason, "the fixture comes next week")
}

func TestAWaiverLastsWhileTheDiffIsTheSame(t *testing.T) {
	s := onGitHub(t, "")
	number := s.propose("topic", feature("vacuous"))
	s.settle()
	s.say(number, scmtest.Writer, "/certus waive all it is urgent", "Recorded")
	contains(t, s.expect(number, "success", "INCONCLUSIVE (waived)").Summary, "without proof")
	runs, err := ledger.Open(s.data)
	must(t, err)
	requests, _ := s.prover.seen()
	stored, err := runs.Load(requests[0].RunID)
	must(t, err)
	if v := stored.Verdicts; len(v) != 2 || v[0].Gate.Waived || v[1].Gate.Pass || v[1].Rulings[0].By != "writer" {
		t.Errorf("signed verdicts: %+v", v)
	}

	s.commit("main", files{"other.txt": "one"})
	s.repo.Git("rebase", "-q", "main", "topic")
	s.forge.Import(s.repo.Dir)
	s.send(s.forge.Push(number))
	s.expectProofs(2)
	s.expect(number, "success", "INCONCLUSIVE (waived)")

	base := s.commit("main", files{"other.txt": "two"})
	group, created, destroyed := s.forge.Enqueue(number)
	s.send(created)
	s.expectProofs(3)
	requests, _ = s.prover.seen()
	if shown := s.forge.ShownAt(number, group); shown.State != "success" || requests[2].Base != base || requests[2].Head != group {
		t.Errorf("the group shows %q, %q for %+v", shown.State, shown.Title, requests[2])
	}
	s.send(destroyed)

	s.commit("topic", files{"more.txt": "unseen"})
	s.send(s.forge.Push(number))
	s.expect(number, "action_required", "INCONCLUSIVE:")
}

func TestAWaiverDoesNotCoverAPushThatHadNoVerdict(t *testing.T) {
	s := onGitHub(t, "")
	number := s.propose("topic", feature("vacuous"))
	s.settle()
	s.commit("topic", files{scriptFile: "vacuous waits"})
	s.forge.Push(number) // its webhook is late
	s.say(number, scmtest.Writer, "/certus waive all looks fine", "no verdict yet")
	close(s.prover.gate)
	s.expect(number, "action_required", "INCONCLUSIVE:")
}

func TestAGroupThatLeavesTheQueueIsCanceled(t *testing.T) {
	s := onGitHub(t, "")
	s.commit("topic", feature("waits"))
	number, _ := s.forge.Open(scmtest.Proposal{Branch: "topic"})
	group, created, destroyed := s.forge.Enqueue(number)
	s.send(created)
	s.await("progress", func() bool { return s.forge.ShownAt(number, group).State == "in_progress" })
	s.send(destroyed)
	s.settle()
	if shown := s.forge.ShownAt(number, group); shown.State != "cancelled" {
		t.Errorf("the group shows %q", shown.State)
	}
}
