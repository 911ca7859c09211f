package change

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"certus/config"
	"certus/engine/lang"
	"certus/engine/lang/languages"
	"certus/engine/lang/outline"
	"certus/engine/lang/probe"
	"certus/engine/record"
)

// Options says which paths hold no changed nodes.
type Options struct {
	// IsTest may be nil.
	IsTest func(path string) bool
	// Ignore holds the policy's coverage.ignore globs.
	Ignore []string
	// Suites decides how some languages are read.
	Suites []config.Suite
}

// Diff is a change with what is needed to act on it. Storing Text and setting
// Change.Patch is left to the caller.
type Diff struct {
	record.Change
	Base, Head *Tree
	// Text is the unified patch, with three lines of context.
	Text []byte
	// Sources holds the files that have nodes, in the order of Nodes.
	Sources []Source
	// Owed is to Watched as Sources is to Nodes.
	Owed    []Source
	suites  []config.Suite
	isTest  func(path string) bool
	mingled map[located]Mingling
}

// LanguageOf returns the language as which a file's name has it read, or nil.
func (diff *Diff) LanguageOf(name string) lang.Language { return languages.Among(diff.suites, name) }

// Source is a file of HEAD that holds changed nodes.
type Source struct {
	probe.Source
	Language lang.Language
}

// Compare finds the change from base to head, which share a Repo.
func Compare(ctx context.Context, base, head *Tree, opts Options) (*Diff, error) {
	deltas, err := listDeltas(ctx, base, head)
	if err != nil {
		return nil, err
	}
	bulky, err := weigh(ctx, base, head, deltas, opts)
	if err != nil {
		return nil, err
	}
	format := []string{"--patch", "--full-index", base.Commit, head.Commit, "--"}
	for _, d := range bulky {
		format = append(format, ":(top,exclude,literal)"+cmp.Or(d.path, d.oldPath), ":(top,exclude,literal)"+cmp.Or(d.oldPath, d.path))
	}
	patch, err := diffTree(ctx, head.repo, format...)
	if err != nil {
		return nil, err
	}
	diff := &Diff{Base: base, Head: head, Text: patch, suites: opts.Suites, isTest: opts.IsTest, mingled: map[located]Mingling{}}
	diff.Files, diff.Nodes = []record.ChangedFile{}, []record.Node{}
	all := parsePatch(string(patch))
	for _, d := range bulky {
		all[d.blobs()] = binaryEdit(d.blobs())
	}
	digest := sha256.New()
	for _, d := range deltas {
		e := all.of(d)
		fmt.Fprintf(digest, "%q %q %s %s %x\n", d.oldPath, d.path, d.oldMode, d.mode, e.digest)
		if err := diff.add(ctx, d, e, opts); err != nil {
			return nil, err
		}
		if len(diff.Nodes) > MaxNodes {
			return nil, fmt.Errorf("the change is %w: it has over %d changed nodes; split it, or list generated code under coverage.ignore", ErrTooLarge, MaxNodes)
		}
	}
	diff.Digest = fmt.Sprintf("sha256:%x", digest.Sum(nil))
	return diff, nil
}

func diffTree(ctx context.Context, repo *Repo, args ...string) ([]byte, error) {
	out, err := repo.ours.output(ctx, MaxPatchBytes, append([]string{"diff-tree", "-r", "-M", "-l1000", "--no-ext-diff", "--no-textconv"}, args...)...)
	if errors.Is(err, errTooLong) {
		return nil, fmt.Errorf("the change is %w: its patch passes %d MiB; split it", ErrTooLarge, MaxPatchBytes>>20)
	}
	return out, err
}

func listDeltas(ctx context.Context, base, head *Tree) ([]delta, error) {
	raw, err := diffTree(ctx, head.repo, "--raw", "-z", base.Commit, head.Commit)
	deltas := parseRaw(string(raw))
	if len(deltas) > MaxChangedFiles {
		return nil, fmt.Errorf("the change is %w: it has %d files and the limit is %d; split it", ErrTooLarge, len(deltas), MaxChangedFiles)
	}
	return deltas, err
}

// add records one changed file and its nodes.
func (diff *Diff) add(ctx context.Context, d delta, e edit, opts Options) error {
	before, err := diff.place(ctx, diff.Base, d.oldPath, opts)
	if err != nil {
		return err
	}
	after, err := diff.place(ctx, diff.Head, d.path, opts)
	if err != nil {
		return err
	}
	file := record.ChangedFile{Path: d.path, OldPath: d.oldPath, Kind: after.kind, Binary: e.binary, Added: e.added, Removed: e.removed}
	if d.mode == modeAbsent {
		file.Kind = before.kind
	}
	diff.Files = append(diff.Files, file)
	if after.kind != record.SourceFile {
		return nil
	}
	// Text that was not this language's source before is all new as source,
	// however little git sees changing.
	if before.language != after.language {
		before, file.Added, file.Removed = version{language: after.language}, nil, nil
	}
	nodes, sites := outline.Changed(before.outline(ctx), after.outline(ctx), file)
	if ctx.Err() != nil || len(nodes) == 0 {
		return ctx.Err()
	}
	diff.Sources = append(diff.Sources, Source{probe.Source{Path: d.path, Text: after.text, Sites: sites, FirstNode: len(diff.Nodes)}, after.language})
	diff.Nodes = append(diff.Nodes, nodes...)
	return nil
}

// place classifies a changed file, which source may declare to be a test.
func (diff *Diff) place(ctx context.Context, tree *Tree, name string, opts Options) (version, error) {
	v, err := classify(tree, name, opts)
	m := diff.Examine(ctx, tree, name)
	if diff.mingled[located{tree, name}] = m; m.Whole && v.kind == record.SourceFile {
		v = version{path: name, kind: record.TestFile}
	}
	return v, err
}

func (v version) outline(ctx context.Context) *outline.Outline {
	source, _ := languages.Split(ctx, v.language, v.text)
	return languages.Statements(ctx, v.language, v.path, source)
}
