// Package engine takes a change to a verdict: it plans the claims, has the
// sandbox boot twins for each, drives them, and seals the ledger.
package engine

import (
	"cmp"
	"errors"

	"certus/config"
	"certus/engine/change"
	"certus/engine/ledger"
	"certus/engine/oracle"
	"certus/engine/oracle/throwaway"
	"certus/engine/record"
	"certus/sandbox/scratch"
	"certus/sandbox/snapshot"
	"certus/sandbox/world"
)

// A change that gets no run.
var (
	ErrNoEnv   = errors.New("neither the change nor its target branch has " + config.EnvPath)
	ErrSkipped = errors.New("the change touches only paths that the policy skips")
)

// Options is what the operator decides.
type Options struct {
	// Data holds runs and keys, and Cache images and worlds.
	Data, Cache string
	Version     string
	Sandbox     world.Options
	// Assessor builds and runs oracles. The default has no model.
	Assessor *oracle.Assessor
	// Stage stands in for guests, in tests.
	Stage func(Setting) Stage
}

// Engine proves changes, any number at once.
type Engine struct {
	version  string
	cache    string
	store    *ledger.Folder
	provider *world.Provider
	assessor *oracle.Assessor
	stage    func(Setting) Stage
}

// New returns an engine. It starts no hypervisor until a run needs one.
func New(o Options) (*Engine, error) {
	store, err := ledger.Open(o.Data)
	if err != nil {
		return nil, err
	}
	provider, err := world.NewProvider(o.Cache, o.Sandbox)
	if err != nil {
		return nil, err
	}
	if o.Assessor == nil {
		o.Assessor = oracle.New(oracle.Options{Cache: o.Cache})
	}
	return &Engine{cmp.Or(o.Version, "dev"), o.Cache, store, provider, o.Assessor.WithGuests(throwaway.Guests{Provider: provider}), o.Stage}, nil
}

// Store is where the engine keeps its runs.
func (e *Engine) Store() *ledger.Folder { return e.store }

// Collect destroys what killed processes left, and shrinks the cache to limit bytes.
func (e *Engine) Collect(limit int64) (snapshot.Collection, error) {
	scratch.Sweep()
	return e.provider.Collect(limit)
}

// Request names a change and what is known of it.
type Request struct {
	// RunID is made up if it is empty.
	RunID string
	// Dir is a git repository that has the commits.
	Dir string
	// Fetcher gets the submodules and LFS objects that Dir lacks. It may be nil.
	Fetcher change.Fetcher
	// Repository names it, and Fork the fork that HEAD came from. Together they
	// are the trust domain.
	Repository, Fork string
	// TrustDomain stands in for Repository there, so that clones can share their worlds.
	TrustDomain string
	// Target is the target branch. Base defaults to its merge base with Head.
	Target, Base, Head string
	// Worktree puts Dir's working tree in Head's place. Uncommitted says instead
	// that Head is the working tree of an earlier run.
	Worktree    bool
	Uncommitted *record.Uncommitted
	// PullRequest defaults to what HEAD's commit says.
	PullRequest record.PullRequest

	// Env stands in for the repository's env.yaml, and EnvName names it in messages.
	Env     []byte
	EnvName string
	// PolicyDefaults lie under the target branch's policy. Policy replaces both.
	PolicyDefaults []byte
	Policy         *config.Policy
	// Variables and Secrets are what the operator grants.
	Variables, Secrets map[string]string

	Debt    []record.Debt
	Rulings []record.Ruling
	// Faults says what ended the run's earlier tries. With HandBack, Prove returns a
	// *HostFault instead of trying again, so that the caller can choose another host.
	Faults   []string
	HandBack bool
	// Unattended says that nobody is there to run it again, which HandBack implies.
	Unattended bool
	// Room lends space for trials to run side by side. The default is the whole host's.
	Room Room
	// Progress sees each entry as it is written. It must be quick.
	Progress func(record.Entry)
}

// trustDomain names whose code the run's world may run, and whose earlier runs it may learn from.
func (req Request) trustDomain() string {
	domain := cmp.Or(req.TrustDomain, req.Repository)
	if req.Fork != "" {
		domain += " fork " + req.Fork
	}
	return domain
}

// Result is a sealed run.
type Result struct {
	Run     *record.Run
	Verdict record.Verdict
}
