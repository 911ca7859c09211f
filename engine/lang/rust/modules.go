package rust

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"

	"certus/engine/lang"
	"certus/engine/lang/probe"
	"certus/engine/lang/syntax"
)

const (
	// maxModuleDepth bounds the search for a file's crate, which `#[path]` can send in circles.
	maxModuleDepth = 12
	maxModuleBytes = 2 << 20
)

// OnlyTests implements lang.Mingler.
func (Language) OnlyTests(ctx context.Context, tree probe.Tree, name string) bool {
	only, _ := ancestry(ctx, tree, name, 0)
	return only
}

// RestsOn implements lang.Mingler.
func (Language) RestsOn(ctx context.Context, tree probe.Tree, name string) []string {
	if path.Ext(name) != ".rs" {
		// A file at large in the repository may be another language's.
		return slices.DeleteFunc(manifestsAbove(tree, name), func(manifest string) bool { return manifest == manifestName })
	}
	_, source := ancestry(ctx, tree, name, 0)
	return append(manifestsAbove(tree, name), source)
}

// ancestry reports whether a file is built only for tests, and names the nearest that is source: itself, or one that declares it.
func ancestry(ctx context.Context, tree probe.Tree, name string, depth int) (onlyTests bool, source string) {
	if depth > maxModuleDepth {
		return false, name
	}
	text, _ := tree.Read(name) // one too large to read declares nothing
	saysSo := bytes.Contains(text, []byte("#![cfg(")) && len(text) <= maxModuleBytes && isAllForTests(parse(ctx, text))
	declarations := declarationsOf(ctx, tree, name)
	if len(declarations) == 0 {
		return saysSo, name
	}
	if !saysSo && !declarations[0].forTests && slices.ContainsFunc(declarations, func(d declaration) bool { return d.file != declarations[0].file }) {
		return false, name // a module of several crates
	}
	parentOnlyTests, source := ancestry(ctx, tree, declarations[0].file, depth+1)
	if saysSo || parentOnlyTests || !slices.ContainsFunc(declarations, func(d declaration) bool { return !d.forTests }) {
		return true, source
	}
	return false, name
}

// declaration is a `mod` item that stands for a file.
type declaration struct {
	file     string
	forTests bool
}

func isRoot(name string) bool { return path.Base(name) == "lib.rs" || path.Base(name) == "main.rs" }

// declarationsOf looks where custom puts a file's parent, and then beside it and above it for a `#[path]`.
func declarationsOf(ctx context.Context, tree probe.Tree, name string) (found []declaration) {
	if isRoot(name) {
		return nil
	}
	stem := strings.TrimSuffix(path.Base(strings.TrimSuffix(name, "/mod.rs")), ".rs")
	search := func(parents []string, clue string) {
		for _, parent := range parents {
			text, _ := tree.Read(parent) // most do not exist
			if parent == name || len(text) > maxModuleBytes || !lang.ContainsWord(string(text), stem) || !bytes.Contains(text, []byte(clue)) {
				continue
			}
			children := strings.TrimSuffix(parent, ".rs")
			if isRoot(parent) || path.Base(parent) == "mod.rs" {
				children = path.Dir(parent)
			}
			for _, forTests := range declares(parse(ctx, text), name, path.Dir(parent), children) {
				found = append(found, declaration{parent, forTests})
			}
		}
	}
	for dir := name; dir != "." && !tree.Has(path.Join(dir, manifestName)); {
		dir = path.Dir(dir)
		search([]string{dir + ".rs", path.Join(dir, "mod.rs"), path.Join(dir, "lib.rs"), path.Join(dir, "main.rs")}, "mod")
	}
	if dir := path.Dir(name); len(found) == 0 {
		search(slices.DeleteFunc(tree.Paths(), func(other string) bool {
			return path.Ext(other) != ".rs" || path.Dir(other) != dir && path.Dir(other) != path.Dir(dir)
		}), "#[path")
	}
	return found
}

// declares says of each `mod` item that stands for a file whether it is for tests.
// Explicit paths start at one folder, and customary ones at another.
func declares(list *syntax.Node, file, explicit, customary string) (forTests []bool) {
	for _, it := range itemsOf(list) {
		if it.Kind != "mod_item" {
			continue
		}
		stem := path.Join(customary, strings.TrimPrefix(it.name(), "r#"))
		names := []string{stem + ".rs", stem + "/mod.rs"}
		for _, a := range it.attributes {
			if key, _ := attribute(a); key == "path" {
				stem = path.Join(explicit, strings.Trim(a.Child("attribute").In("value").Source(), `"`))
				names = []string{stem}
			}
		}
		if it.body() == nil && slices.Contains(names, file) {
			forTests = append(forTests, it.isForTests())
		}
		for _, inner := range declares(it.body(), file, stem, stem) {
			forTests = append(forTests, inner || it.isForTests())
		}
	}
	return forTests
}
