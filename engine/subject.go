package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"certus/config"
	"certus/engine/change"
	"certus/engine/plan/suite"
	"certus/engine/record"
)

// subject is a change, with the files that say how to prove it.
type subject struct {
	repo   *change.Repo
	target *change.Tree
	diff   *change.Diff
	policy config.Policy
	// trees holds those that a twin may get, by commit.
	trees    map[string]*change.Tree
	supplier *change.Supplier

	envText []byte
	// env is nil when envErr says why it could not be read.
	env       *config.Env
	envErr    error
	envEdited bool
}

func loadSubject(ctx context.Context, repo *change.Repo, req Request) (*subject, error) {
	tree := func(revision string) (*change.Tree, error) {
		commit, err := repo.Resolve(ctx, revision)
		if err != nil {
			return nil, err
		}
		return repo.Tree(ctx, commit)
	}
	target, err := tree(req.Target)
	if err != nil {
		return nil, err
	}
	head, err := tree(req.Head)
	if err != nil {
		return nil, err
	}
	if req.Base == "" {
		if req.Base, err = repo.MergeBase(ctx, target.Commit, head.Commit); err != nil {
			return nil, err
		}
	}
	base, err := tree(req.Base)
	if err != nil {
		return nil, err
	}

	s := &subject{repo: repo, target: target, envText: req.Env, trees: map[string]*change.Tree{base.Commit: base, head.Commit: head}}
	if err := cmp.Or(s.readEnv(req, base, head), s.readPolicy(req)); err != nil {
		return nil, err
	}
	options := change.Options{IsTest: suite.LooksLikeTest, Ignore: s.policy.Coverage.Ignore}
	if s.env != nil {
		options.IsTest, options.Suites = s.isTest(), s.env.Tests
	}
	if s.diff, err = change.Compare(ctx, base, head, options); err != nil {
		return nil, err
	}
	if s.skipped() {
		return nil, ErrSkipped
	}
	if s.policy.Coverage.Defers() {
		s.diff.MarkNodes(ctx)
	}
	s.diff.Watch(ctx, req.Debt, target)
	s.supplier = change.NewSupplier(target, req.Fetcher)
	s.diff.Unsupplied, err = s.supplier.Supply(ctx, base, head)
	return s, err
}

// load reads the tree of a commit that stands in for BASE, if one is named.
func (s *subject) load(ctx context.Context, commit string) (err error) {
	if commit != "" && s.trees[commit] == nil {
		s.trees[commit], err = s.supplier.Complete(ctx, commit, s.diff.Head)
	}
	return err
}

func (s *subject) readEnv(req Request, base, head *change.Tree) (err error) {
	if req.Env == nil {
		source := head
		if !head.Has(config.EnvPath) {
			source = s.target
		}
		if s.envText, err = source.Read(config.EnvPath); errors.Is(err, fs.ErrNotExist) {
			return ErrNoEnv
		} else if err != nil && !errors.Is(err, change.ErrTooLarge) {
			return err // The repository is damaged, which must not pass for a file that is wrong.
		}
		s.envEdited = source == head && head.Object(config.EnvPath) != base.Object(config.EnvPath)
	}
	if s.envErr = err; err == nil {
		s.env, s.envErr = config.ParseEnv(cmp.Or(req.EnvName, config.EnvPath), s.envText)
	}
	if s.envErr != nil {
		s.env = nil
	}
	return nil
}

// readPolicy reads the target branch's, so that a change cannot loosen its own gate.
func (s *subject) readPolicy(req Request) error {
	if req.Policy != nil {
		s.policy = *req.Policy
		return nil
	}
	text, err := s.target.Read(config.PolicyPath)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		s.policy, err = config.ParsePolicy(req.PolicyDefaults, config.PolicyPath, text)
	}
	return err
}

// isTest says which files hold no changed nodes for being tests. A change that
// edits env.yaml must not excuse its source from coverage by calling it a test,
// so the target branch's env.yaml, or the file's name, has to agree.
func (s *subject) isTest() func(path string) bool {
	declared := suite.IsTest(s.env)
	if !s.envEdited {
		return declared
	}
	known := suite.LooksLikeTest
	if text, err := s.target.Read(config.EnvPath); err == nil {
		if old, err := config.ParseEnv(config.EnvPath, text); err == nil {
			known = suite.IsTest(old)
		}
	}
	return func(path string) bool { return declared(path) && (known(path) || suite.LooksLikeTest(path)) }
}

func (s *subject) skipped() bool {
	skips := func(path string) bool {
		return path == "" || config.MatchesAny(s.policy.Skip, path)
	}
	for _, f := range s.diff.Files {
		if !skips(f.Path) || !skips(f.OldPath) {
			return false
		}
	}
	return len(s.diff.Files) > 0
}

// newServices lists the services that env.yaml declares and base's did not.
func (s *subject) newServices(base *change.Tree) []string {
	text, _ := base.Read(config.EnvPath)
	if bytes.Equal(text, s.envText) || !s.envEdited && base == s.diff.Base {
		return nil
	}
	added := s.env.StartOrder()
	if !base.Has(config.EnvPath) {
		return added
	}
	old, err := config.ParseEnv(config.EnvPath, text)
	if err != nil {
		return nil // Nothing shows that any service is new.
	}
	return slices.DeleteFunc(added, func(name string) bool { _, had := old.Services[name]; return had })
}

// mayIdleBase reports whether a claim gives BASE changed data or helpers that an
// optional service may read. If they broke it on both twins it would be forgone,
// so the twins must first start without them.
func (s *subject) mayIdleBase(c record.Claim) bool {
	optional := slices.ContainsFunc(s.env.StartOrder(), func(name string) bool { return s.env.Services[name].Optional })
	return optional && slices.ContainsFunc(c.Overlay, func(name string) bool {
		return s.diff.Head.Object(name) != s.diff.Base.Object(name) && !config.IsClaimFile(name) && name != config.EnvPath && !suite.HoldsTests(s.env, name)
	})
}
