package scm

import (
	"fmt"
	"time"
)

// The names under which checks appear, and by which a branch requires them.
const (
	CheckName     = "certus"
	BootCheckName = "certus/boot"
)

// State is what a check shows, before a platform's own words are put to it.
type State string

// The states. All but Queued and Running are final, and one final state may
// follow another, as after a waiver.
const (
	Queued  State = "queued"
	Running State = "running"
	// Passed is a proof that meets the gate, or a waiver.
	Passed State = "passed"
	Failed State = "failed"
	// Held stops the merge without calling the change wrong: INCONCLUSIVE, an
	// unmet gate, or a run that Certus could not finish.
	Held    State = "held"
	Blocked State = "blocked"
	Skipped State = "skipped"
	// Canceled is a run that was superseded, or whose pull request closed.
	Canceled State = "canceled"
)

// Final reports whether the run is over.
func (s State) Final() bool { return s != Queued && s != Running }

// Permits reports whether the state is meant to let a change merge.
func (s State) Permits() bool { return s == Passed || s == Blocked || s == Skipped }

// Attempt identifies the run that a check reports on.
type Attempt struct {
	// ID is the run's ID. Publishing the same ID again updates its check.
	ID string `json:"id"`
	// Started orders the attempts of one pull request. It never changes.
	Started time.Time `json:"started"`
	// URL is the run's page.
	URL string `json:"url"`
}

// MaxSummaryBytes is the longest Summary. It leaves room, within every
// platform's limit, for what publishing adds.
const MaxSummaryBytes = 30_000

// Check is everything that a platform shows of a run. Package report builds it.
type Check struct {
	Attempt
	State State `json:"state"`
	// Title is one line of plain text that starts with the verdict.
	Title string `json:"title"`
	// Summary is Markdown, in which text from the repository is already inert.
	Summary     string       `json:"summary"`
	Annotations []Annotation `json:"annotations,omitempty"`
	// Boot is the second check, for a policy with boot_check.
	Boot *BootCheck `json:"boot,omitempty"`
}

// Permits reports whether neither of the run's checks holds the merge.
func (c Check) Permits() bool { return c.State.Permits() && (c.Boot == nil || c.Boot.State.Permits()) }

// HeldFor returns the check as it must show while another pull request, on the
// same commit, has not passed. Most platforms keep one status for a commit, so
// a pass against one target would otherwise open the gate to the other.
func (c Check) HeldFor(rival int) Check {
	c.State = Held
	c.Title = fmt.Sprintf("HELD for pull request %d, which shares this commit. %s", rival, c.Title)
	c.Summary = fmt.Sprintf("**HELD** · Author's move: pull request %d has the same head commit, so it shares this check, "+
		"and it has not passed. Get it to pass, or close it and re-run this one.\n\n%s", rival, c.Summary)
	return c
}

// BootCheck holds the merge when the change itself keeps the twins from starting.
type BootCheck struct {
	State State  `json:"state"`
	Title string `json:"title"`
}

// Level is how much an annotation matters.
type Level string

// The levels.
const (
	Notice  Level = "notice"
	Warning Level = "warning"
	Failure Level = "failure"
)

// Annotation is plain text about lines of HEAD.
type Annotation struct {
	Path    string `json:"path"`
	Line    int    `json:"line"`
	EndLine int    `json:"end_line"`
	Level   Level  `json:"level"`
	Title   string `json:"title"`
	Message string `json:"message"`
	// Added says that the change adds Line, so an inline comment can sit on it.
	Added bool `json:"added,omitempty"`
	// OldPath is the file's path in BASE, when the change renames it.
	OldPath string `json:"old_path,omitempty"`
}
