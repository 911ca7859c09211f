package cli

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"certus/engine/ledger"
	"certus/engine/record"
)

// The first release wrote these files. Never regenerate one, or change the
// verdict that a test expects of it: users hold runs just like them.
const (
	releasedRuns   = "../../engine/ledger/verify/testdata/format1/"
	releasedBackup = "../store/testdata/server1/backup.zip"
)

// decided spells what a verdict decides, without its wording.
func decided(v record.Verdict) string {
	parts := []string{string(v.Status)}
	if v.Gate.Pass {
		parts[0] += ", passes"
	}
	if v.Gate.Waived {
		parts[0] += ", waived"
	}
	for _, o := range v.Obligations {
		part := fmt.Sprintf("%s %s", o.ID, o.Status)
		if o.Grade != nil {
			part += fmt.Sprint(" ", *o.Grade)
		}
		parts = append(parts, part)
	}
	for _, g := range v.Guards {
		parts = append(parts, fmt.Sprintf("guard %s %s", g.ID, g.Result))
	}
	if f := v.BootFailure; f != nil {
		parts = append(parts, fmt.Sprintf("%s %s", f.Side, f.Reason))
	}
	return strings.Join(parts, "; ")
}

// wantReleasedRun verifies, shows and replays a run in the data folder.
func wantReleasedRun(t *testing.T, id, want string) {
	t.Helper()
	status := want[:strings.IndexAny(want, ",;")]
	recordsRun(t, 0, "verify --json "+id, fmt.Sprintf(`"status": %q`, status), `"not_reexecuted": []`, `"trusted": true`)
	recordsRun(t, 0, "show "+id, status+" ")
	var v record.Verdict
	if err := json.Unmarshal([]byte(recordsRun(t, 0, "show --json "+id)), &v); err != nil || decided(v) != want {
		t.Errorf("got %q, %v; want %q", decided(v), err, want)
	}
	for _, side := range []string{"base", "head"} {
		if out := recordsRun(t, 0, "replay --side "+side+" "+id, "present"); strings.Contains(out, "inconclusive") {
			t.Errorf("the replay disagrees with the ledger:\n%s", out)
		}
	}
}

func TestReleasedRunsKeepTheirVerdicts(t *testing.T) {
	for name, want := range map[string]string{
		"grade-b":      "VERIFIED, passes; tests discharged B; guard existing-tests held",
		"grade-c":      "VERIFIED, passes; tests discharged C; guard existing-tests held",
		"broken-guard": "FAILED; tests inconclusive B; existing-tests failed B; guard existing-tests broken",
		"neighbours":   "FAILED; tests inconclusive B; neighbouring-tests failed B; guard neighbouring-tests broken",
		// Its change rewrites one old test and deletes two, of which one would fail on HEAD.
		"rewritten":    "VERIFIED, passes; tests discharged B; guard existing-tests held",
		"rule":         "VERIFIED, passes; preserves discharged B; guard existing-tests held",
		"preserves":    "VERIFIED, passes; capped discharged A; unchanged discharged A; guard existing-tests held",
		"boot-failure": "BLOCKED; head build_failed",
		"deferred":     "VERIFIED, passes; discounted discharged A; remembered discharged A; banner waived",
		"in-debt":      "VERIFIED_WITH_DEBT; bonus discharged A; banner deferred; guard discounted held; guard remembered held",
		"paid":         "VERIFIED, passes; banner discharged A; guard bonus held; guard discounted held; guard remembered held",
	} {
		t.Run(name, func(t *testing.T) {
			data := t.TempDir()
			t.Setenv("CERTUS_DATA", data)
			for _, key := range []string{"signer", "rotated", "loans"} {
				recordsRun(t, 0, "key trust "+releasedRuns+key+".pub")
			}
			archive, err := zip.OpenReader(releasedRuns + name + ".zip")
			if err != nil {
				t.Fatal(err)
			}
			defer archive.Close()
			stored, err := ledger.Read(archive)
			if err != nil {
				t.Fatal(err)
			}
			id := stored.Run.Header.Run
			if err := os.CopyFS(filepath.Join(data, "runs", id), archive); err != nil {
				t.Fatal(err)
			}
			wantReleasedRun(t, id, want)
		})
	}
}

func TestAReleasedBackupRestoresItsRuns(t *testing.T) {
	t.Setenv("CERTUS_DATA", t.TempDir())
	recordsRun(t, 0, "restore "+releasedBackup, "the runs (2)")
	wantReleasedRun(t, "72ee3d913dfc1bd8", "VERIFIED_WITH_DEBT, passes; capped discharged A; notice deferred; guard existing-tests held")
	wantReleasedRun(t, "bf57c5a80cc8c50b", "INCONCLUSIVE, waived; tests waived B; guard existing-tests held")
	recordsRun(t, 0, "debt", "The account page shows the cap")
	recordsRun(t, 0, "status", "7d683bfc65f9c3a1 queued")
}
