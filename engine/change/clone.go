package change

import (
	"context"
	"path/filepath"
	"slices"
)

// clone is the places on this machine that may hold a repository's submodules and
// LFS objects.
type clone struct{ gitDirs, workTrees []string }

// clone covers a linked work tree, and the main one as well.
func (r *Repo) clone(ctx context.Context) clone {
	c := clone{gitDirs: []string{r.common}}
	if filepath.Base(r.common) == ".git" {
		c.workTrees = []string{filepath.Dir(r.common)}
	}
	add := func(places []string, option string) []string {
		// A bare repository has no top level.
		if dir, err := r.theirs.text(ctx, "rev-parse", option); err == nil && !slices.Contains(places, dir) {
			return append(places, dir)
		}
		return places
	}
	return clone{gitDirs: add(c.gitDirs, "--absolute-git-dir"), workTrees: add(c.workTrees, "--show-toplevel")}
}

// submodule returns the places of the submodule with that name and path.
func (c clone) submodule(name, at string) clone {
	sub := clone{workTrees: within(c.workTrees, at)}
	if safePath(name) {
		sub.gitDirs = within(c.gitDirs, "modules/"+name)
	}
	sub.gitDirs = append(sub.gitDirs, within(sub.workTrees, ".git")...)
	return sub
}

// within returns name under each root that has it. The repository chose the name
// and the links in its work tree, so no link is followed.
func within(roots []string, name string) (found []string) {
	for _, root := range roots {
		root, err := filepath.EvalSymlinks(root)
		if err != nil {
			continue
		}
		if resolved, err := filepath.EvalSymlinks(filepath.Join(root, name)); err == nil && resolved == filepath.Join(root, name) {
			found = append(found, resolved)
		}
	}
	return found
}
