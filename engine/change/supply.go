package change

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"syscall"

	"certus/engine/record"
)

// Fetcher gets what a clone lacks. The addresses that it is given are hostile,
// and its errors are shown to whoever wrote them.
type Fetcher interface {
	// Resolve returns the one spelling of an address that the repository at parent
	// wrote, or refuses it. An empty parent is the repository being proved.
	Resolve(ctx context.Context, parent, written string) (string, error)
	// Commit returns a git folder that holds the commit and its files.
	Commit(ctx context.Context, from Remote, commit string) (string, error)
	// Objects returns, for each pointer in turn, a file that it has checked.
	Objects(ctx context.Context, from Remote, wanted []Pointer) []Fetched
}

// Remote is where to fetch from.
type Remote struct {
	// Address is a repository's, and is empty for the one being proved.
	Address string
	// LFS is the server that the repository's .lfsconfig names, if it names one.
	LFS string
	// Known says that the target branch names the address too.
	Known bool
}

// Fetched is where an LFS object lies, or why it could not be had.
type Fetched struct {
	File string
	Err  error
}

// maxUnsupplied bounds what is named for one tree.
const maxUnsupplied = 1000

// supplied is what a Supplier adds to a tree.
type supplied struct {
	whole      *Tree
	gitFolders []gitFolder
	unsupplied []record.Unsupplied
	// diskFull is the first lack for which the host had no room.
	diskFull error
}

// Whole returns the tree as a checkout has it: with the files of its submodules,
// and with LFS objects in place of their pointers. Until the tree has been
// supplied, that is the tree itself.
func (t *Tree) Whole() *Tree {
	if t.whole == nil {
		return t
	}
	return t.whole
}

// Unsupplied returns what the tree's checkout lacks.
func (t *Tree) Unsupplied() []record.Unsupplied { return slices.Clone(t.unsupplied) }

// Supplier completes the trees of one run. It remembers failures as well as
// successes, so that an outage cannot treat what the twins share differently.
// It is not safe for concurrent use.
type Supplier struct {
	target  *Tree
	fetcher Fetcher
	// known holds the addresses that the target branch names.
	known map[string]bool

	repos      map[string]*Repo
	submodules map[pinned]outcome[*Tree]
	pointers   map[*Tree]outcome[map[string]Pointer]
	objects    map[Pointer]string
	refusals   map[wantedFrom]error
	folders    map[*Tree]outcome[string]
}

type outcome[T any] struct {
	value T
	err   error
}

// remember does the work once for each key.
func remember[K comparable, T any](memory map[K]outcome[T], key K, work func() (T, error)) (T, error) {
	o, done := memory[key]
	if !done {
		o.value, o.err = work()
		memory[key] = o
	}
	return o.value, o.err
}

// NewSupplier returns a supplier for trees of the target branch's Repo. With a
// nil fetcher it has only what the clone holds.
func NewSupplier(target *Tree, fetcher Fetcher) *Supplier {
	if fetcher == nil {
		fetcher = offline{}
	}
	return &Supplier{
		target: target, fetcher: fetcher, repos: map[string]*Repo{}, submodules: map[pinned]outcome[*Tree]{},
		pointers: map[*Tree]outcome[map[string]Pointer]{}, objects: map[Pointer]string{}, refusals: map[wantedFrom]error{},
		folders: map[*Tree]outcome[string]{},
	}
}

// Supply gives each tree its submodules, LFS objects and .git, and returns what
// any of them lacks. It fails only when ctx ends or the host's disk is full, since a
// checkout that lacked something for that reason could end as BLOCKED. No tree may be in use meanwhile.
func (s *Supplier) Supply(ctx context.Context, trees ...*Tree) ([]record.Unsupplied, error) {
	var all []record.Unsupplied
	for _, t := range trees {
		if s.supply(ctx, t); t.diskFull != nil {
			return nil, t.diskFull
		}
		for _, u := range t.unsupplied {
			if !slices.Contains(all, u) {
				all = append(all, u)
			}
		}
	}
	return all, ctx.Err()
}

// Complete returns a revision's tree, supplied, to be the twin of head. It refuses
// one that lacks what head has, since that twin might fail for the lack alone.
func (s *Supplier) Complete(ctx context.Context, rev string, head *Tree) (*Tree, error) {
	t, err := s.target.repo.Tree(ctx, rev)
	if err != nil {
		return nil, err
	}
	s.supply(ctx, t)
	for _, u := range t.unsupplied {
		if !slices.ContainsFunc(head.unsupplied, func(other record.Unsupplied) bool { return other.Path == u.Path }) {
			return nil, fmt.Errorf("%s was not supplied: %s", u.Path, u.Why)
		}
	}
	return t, ctx.Err()
}

func (s *Supplier) supply(ctx context.Context, t *Tree) {
	if s.known == nil && (len(t.pins) > 0 || t.Has(lfsConfig)) {
		s.learn(ctx)
	}
	c := s.gather(ctx, t, func(string) {})
	whole := &Tree{Commit: t.Commit, repo: t.repo, time: t.time, entries: map[string]entry{}}
	var folders []gitFolder
	for _, p := range c.parts {
		for name, e := range p.tree.entries {
			whole.entries[path.Join(p.path, name)] = e
		}
		s.replacePointers(ctx, c, p, whole)
		dir, err := s.gitFolder(ctx, p.tree)
		if err != nil {
			c.lack(path.Join(p.path, ".git"), record.GitFolder, err)
			continue
		}
		folders = append(folders, gitFolder{dir: dir, at: p.path, pins: p.tree.pins})
	}
	whole.paths = slices.Sorted(maps.Keys(whole.entries))
	t.supplied = supplied{whole: whole, gitFolders: folders, unsupplied: c.unsupplied, diskFull: c.diskFull}
}

// learn notes every address that the target branch names, its submodules' too.
func (s *Supplier) learn(ctx context.Context) {
	s.known = map[string]bool{}
	for _, p := range s.gather(ctx, s.target, func(address string) { s.known[address] = true }).parts {
		if from, err := s.lfsSource(ctx, p); err == nil && from.LFS != "" {
			s.known[from.LFS] = true
		}
	}
}

// checkout is a tree's parts while they are gathered.
type checkout struct {
	parts      []part
	files      int
	size       int64
	unsupplied []record.Unsupplied
	diskFull   error
}

// part is the repository itself, or a submodule.
type part struct {
	tree *Tree
	// path is empty for the repository itself.
	path  string
	depth int
	local clone
	// address is where it is fetched from, unless refused says why it cannot be.
	address string
	refused error
}

// admit counts files against the limits of one tree.
func (c *checkout) admit(files int, size int64) error {
	if c.files+files > MaxTreeFiles || size > MaxTreeBytes-c.size {
		return fmt.Errorf("the checkout would be %w", errTreeTooLarge)
	}
	c.files, c.size = c.files+files, c.size+size
	return nil
}

func (c *checkout) lack(name string, kind record.SupplyKind, why error) {
	if c.diskFull == nil && (errors.Is(why, syscall.ENOSPC) || errors.Is(why, syscall.EDQUOT)) {
		c.diskFull = fmt.Errorf("the host's disk is full, so %s cannot be supplied: %w", name, why)
	}
	if len(c.unsupplied) < maxUnsupplied {
		c.unsupplied = append(c.unsupplied, record.Unsupplied{Path: name, Kind: kind, Why: fmt.Sprintf("%.400s", why)})
	}
}

// offline is the Fetcher that fetches nothing.
type offline struct{}

var errOffline = errors.New("the clone does not have it")

func (offline) Resolve(context.Context, string, string) (string, error) { return "", errOffline }
func (offline) Commit(context.Context, Remote, string) (string, error)  { return "", errOffline }
func (offline) Objects(_ context.Context, _ Remote, wanted []Pointer) []Fetched {
	return slices.Repeat([]Fetched{{Err: errOffline}}, len(wanted))
}
