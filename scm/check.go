package scm

import "time"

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

// Attempt identifies the run that a check reports on.
type Attempt struct {
	// ID is the run's ID. Publishing the same ID again updates its check.
	ID string `json:"id"`
	// Started orders the attempts of one pull request. It never changes.
	Started time.Time `json:"started"`
	// URL is the run's page.
	URL string `json:"url"`
}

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

// BootCheck fails when the change itself keeps the twins from starting.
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
