package change

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"certus/engine/record"
)

const (
	gitModules     = ".gitmodules"
	maxConfigBytes = 1 << 20
)

// pinned is a submodule as one commit has it.
type pinned struct{ path, name, address, commit string }

// gather finds a tree's submodules, and theirs. It shows each address to note
// before it fetches from there.
func (s *Supplier) gather(ctx context.Context, root *Tree, note func(address string)) *checkout {
	c := &checkout{parts: []part{{tree: root, local: root.repo.clone(ctx)}}, files: len(root.entries), size: root.size}
	tried := 0
	for i := 0; i < len(c.parts); i++ {
		parent := c.parts[i]
		declared, unreadable := parent.tree.declarations(ctx)
		for _, at := range slices.Sorted(maps.Keys(parent.tree.pins)) {
			p := part{path: path.Join(parent.path, at), depth: parent.depth + 1}
			if tried++; tried > MaxSubmodules || p.depth > MaxSubmoduleDepth {
				c.lack(p.path, record.Submodule, fmt.Errorf("the limits are %d submodules, nested %d deep", MaxSubmodules, MaxSubmoduleDepth))
				continue
			}
			d := declared[at]
			p.local = parent.local.submodule(d.name, at)
			if p.refused = unreadable; p.refused == nil {
				p.address, p.refused = s.resolve(ctx, parent, d.url)
			}
			if p.refused == nil {
				note(p.address)
			}
			commit := parent.tree.pins[at]
			var err error
			p.tree, err = remember(s.submodules, pinned{p.path, d.name, p.address, commit}, func() (*Tree, error) { return s.submodule(ctx, p, commit) })
			if err == nil {
				err = c.admit(len(p.tree.entries), p.tree.size)
			}
			if err != nil {
				c.lack(p.path, record.Submodule, err)
				continue
			}
			c.parts = append(c.parts, p)
		}
	}
	return c
}

// resolve reads an address that a part wrote.
func (s *Supplier) resolve(ctx context.Context, writer part, written string) (string, error) {
	switch {
	case written == "":
		return "", errors.New(gitModules + " gives it no address")
	case writer.refused != nil && strings.HasPrefix(written, "."):
		return "", writer.refused
	}
	return s.fetcher.Resolve(ctx, writer.address, written)
}

// submodule reads a pinned commit from the clone, or else fetches it.
func (s *Supplier) submodule(ctx context.Context, p part, commit string) (*Tree, error) {
	for _, dir := range p.local.gitDirs {
		if t, err := s.treeIn(ctx, dir, commit); err == nil || errors.Is(err, ErrTooLarge) {
			return t, err
		}
	}
	if p.refused != nil {
		return nil, p.refused
	}
	dir, err := s.fetcher.Commit(ctx, Remote{Address: p.address, Known: s.known[p.address]}, commit)
	if err != nil {
		return nil, err
	}
	return s.treeIn(ctx, dir, commit)
}

func (s *Supplier) treeIn(ctx context.Context, gitDir, commit string) (*Tree, error) {
	if s.repos[gitDir] == nil {
		// Git must neither search upwards nor look for a work tree that may be gone.
		repo, err := open(ctx, newGit(gitDir, "GIT_DIR=.", "GIT_WORK_TREE=."))
		if err != nil {
			return nil, err
		}
		s.repos[gitDir] = repo
		s.target.repo.submodules = append(s.target.repo.submodules, repo)
	}
	return s.repos[gitDir].Tree(ctx, commit)
}

// declaration is one section of .gitmodules.
type declaration struct{ name, url string }

// declarations reads .gitmodules, by each submodule's path.
func (t *Tree) declarations(ctx context.Context) (map[string]declaration, error) {
	if len(t.pins) == 0 {
		return nil, nil
	}
	settings, err := t.settings(ctx, gitModules)
	declared := map[string]declaration{}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		rest, isSubmodule := strings.CutPrefix(key, "submodule.")
		if name, isPath := strings.CutSuffix(rest, ".path"); isSubmodule && isPath {
			declared[settings[key]] = declaration{name: name, url: settings["submodule."+name+".url"]}
		}
	}
	return declared, err
}

// settings reads a file in the syntax of git's configuration. An absent one is empty.
func (t *Tree) settings(ctx context.Context, name string) (map[string]string, error) {
	e, ok := t.entries[name]
	if !ok {
		return nil, nil
	}
	if e.size > maxConfigBytes {
		return nil, fmt.Errorf("%s is %w: the limit is %d MiB", name, ErrTooLarge, maxConfigBytes>>20)
	}
	out, err := t.repo.ours.text(ctx, "config", "--no-includes", "--null", "--list", "--blob", e.id)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", name, err)
	}
	settings := map[string]string{}
	for setting := range strings.SplitSeq(out, "\x00") {
		key, value, _ := strings.Cut(setting, "\n")
		settings[key] = value
	}
	return settings, nil
}
