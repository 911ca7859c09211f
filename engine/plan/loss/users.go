package loss

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"certus/engine/change"
	"certus/engine/lang"
	"certus/engine/lang/languages"
	"certus/engine/lang/outline"
	"certus/engine/record"
)

// users finds the code of HEAD, in any file, that still asks for what a change has moved or renamed.
type users struct {
	diff *change.Diff
	// texts holds the files that look names up late, and modules their paths by moduleOf. Both are filled when first needed.
	texts   map[string]string
	modules map[string][]string
	parsed  map[string]version
}

// maxUsers bounds the files that are parsed.
const maxUsers = 200

// mentioning returns the files that have all the words.
func (u *users) mentioning(ctx context.Context, words ...string) (found []version) {
	if u.texts == nil {
		u.texts, u.modules, u.parsed = map[string]string{}, map[string][]string{}, map[string]version{}
		for _, name := range u.diff.Head.Paths() {
			if looksUpLate[lang.Extension(name)] && u.diff.LanguageOf(name) != nil && len(u.texts) < maxSearchedFiles {
				text, _ := u.diff.Head.Read(name) // one too large to read names nothing
				u.texts[name], u.modules[moduleOf(name)] = string(text), append(u.modules[moduleOf(name)], name)
			}
		}
	}
	for name, text := range u.texts {
		if !slices.ContainsFunc(words, func(word string) bool { return !lang.ContainsWord(text, word) }) {
			found = append(found, version{path: name})
		}
	}
	slices.SortFunc(found, func(a, b version) int { return strings.Compare(a.path, b.path) })
	for i, v := range found {
		if _, known := u.parsed[v.path]; !known && len(u.parsed) < maxUsers {
			v.lines = strings.Split(u.texts[v.path], "\n")
			v.root = languages.Statements(ctx, u.diff.LanguageOf(v.path), v.path, []byte(u.texts[v.path])).Tree()
			u.parsed[v.path] = v
		}
		found[i] = u.parsed[v.path]
	}
	return slices.DeleteFunc(found, func(v version) bool { return v.root == nil })
}

// leftBehind finds the users that a changed file has broken.
func (u *users) leftBehind(ctx context.Context, f *file) []record.Loss {
	if !looksUpLate[lang.Extension(f.before.path)] {
		return nil
	}
	return append(u.staleImports(ctx, f), u.staleArguments(ctx, f)...)
}

func (v version) stillUses(c *outline.Code, format string, args ...any) record.Loss {
	return record.Loss{Path: v.path, Line: c.Lines.First, What: fmt.Sprintf(format, args...) + ", which " + v.quote(c.Lines.First) + " still asks for"}
}

// staleImports finds an import of a file that has moved, or of a definition that has left it.
func (u *users) staleImports(ctx context.Context, f *file) (losses []record.Loss) {
	// The empty name stands for the module itself.
	module, gone := moduleOf(f.OldPath), f.before.defined()
	if gone[""] = true; f.Path == f.OldPath {
		stays := f.after.defined()
		maps.DeleteFunc(gone, func(name string, _ bool) bool { return name == "" || stays[name] })
	}
	if len(gone) == 0 {
		return nil
	}
	for _, v := range u.mentioning(ctx, path.Base(module)) {
		for c := range v.root.All() {
			isStale := func(r reference) bool { return gone[r.member] && r.mayMean(module) && !u.offers(r) }
			if all := v.references(c); slices.ContainsFunc(all, isStale) {
				what := strings.TrimPrefix(all[slices.IndexFunc(all, isStale)].member+" of "+f.OldPath, " of ")
				losses = append(losses, v.stillUses(c, "moves or removes %s", what))
			}
		}
	}
	return losses
}

// defined returns the names that a file's top-level statements bind.
func (v version) defined() map[string]bool {
	names := map[string]bool{}
	for _, c := range v.root.Inner() {
		for _, name := range binds(c) {
			names[name] = true
		}
	}
	return names
}

// offers reports whether some file of HEAD may satisfy a reference.
func (u *users) offers(r reference) bool {
	for module, names := range u.modules {
		if r.mayMean(module) && slices.ContainsFunc(names, func(name string) bool {
			text := u.texts[name]
			return r.member == "" || lang.ContainsWord(text, r.member) || strings.Contains(text, "import *") || strings.Contains(text, "export *")
		}) {
			return true
		}
	}
	return false
}

// moduleOf is a file's path as an import may spell it.
func moduleOf(file string) string {
	if looksUpLate[lang.Extension(file)] {
		file = strings.TrimSuffix(file, path.Ext(file))
	}
	if base := path.Base(file); base == "__init__" || base == "index" {
		return path.Dir(file)
	}
	return file
}

// reference is a module that an import needs, or one of its members.
type reference struct {
	module, member string
	// fromAnyRoot says that module is only the end of a path.
	fromAnyRoot bool
}

func (r reference) mayMean(module string) bool {
	return r.module == module || r.fromAnyRoot && strings.HasSuffix(module, "/"+r.module)
}

// references lists what an import asks for, with the members that its file goes on to take.
func (v version) references(c *outline.Code) (all []reference) {
	i := importOf(c)
	if i == nil || c.Unit == nil {
		return nil
	}
	for _, name := range i.names {
		words := strings.Fields(i.as[name])
		switch {
		case path.Ext(v.path) != ".py":
			all = append(all, v.reference(i.module, words[1]))
			all = append(all, v.members(i.module, name)...)
		case i.module != "":
			all = append(all, v.reference(i.module, ""), v.reference(i.module, words[1]))
			all = append(all, v.members(strings.TrimSuffix(i.module, ".")+"."+words[1], name)...)
		case len(words) > 1 && words[len(words)-1] == name:
			all = append(all, v.members(strings.Join(words[:len(words)-1], "."), name)...)
		default:
			all = append(all, v.members(strings.Join(words, "."), words[len(words)-1])...)
		}
	}
	return append(all, v.reference(i.module, ""))
}

// members refers to a module, and to each name that follows its variable and a dot.
func (v version) members(module, variable string) []reference {
	all := []reference{v.reference(module, "")}
	for c := range v.root.All() {
		for own := c.Own(); len(own) > 2; own = own[1:] {
			if own[0] == variable && own[1] == "." {
				all = append(all, v.reference(module, own[2]))
			}
		}
	}
	return all
}

// reference places a module as this file's import spells it.
func (v version) reference(module, member string) reference {
	if path.Ext(v.path) != ".py" {
		if module = strings.Trim(module, `"`); !strings.HasPrefix(module, ".") {
			return reference{} // a package, or an alias that only a bundler knows
		}
		return reference{module: moduleOf(path.Join(path.Dir(v.path), module)), member: member}
	}
	name := strings.TrimLeft(module, ".")
	inner := strings.ReplaceAll(name, ".", "/")
	if dots := len(module) - len(name); dots > 0 {
		return reference{module: path.Join(v.path, strings.Repeat("../", dots), inner), member: member}
	}
	return reference{inner, member, true}
}

// staleArguments finds a call that names a parameter which a Python function has lost.
func (u *users) staleArguments(ctx context.Context, f *file) (losses []record.Loss) {
	if path.Ext(f.Path) != ".py" {
		return nil
	}
	// Of namesakes, any may be the one that is called.
	takes := scopes{}
	for _, p := range f.after.outer(f) {
		takes.bind(calledAs(p), append(parameters(p.Code), ""))
	}
	for _, p := range f.before.outer(f) {
		function := calledAs(p)
		for _, name := range parameters(p.Code) {
			if !takes[[2]string{function, ""}] || takes[[2]string{function, name}] || takes[[2]string{function, "kwargs"}] {
				continue
			}
			for _, v := range u.mentioning(ctx, function, name) {
				for c := range v.root.All() {
					if defines(c) == "" && passes(c.Own(), function, name) {
						losses = append(losses, v.stillUses(c, "removes or renames the parameter %s of %s", name, function))
					}
				}
			}
		}
	}
	return losses
}

func calledAs(p part) string {
	if name := defines(p.Code); name != "__init__" {
		return name
	}
	return p.group
}

// passes reports whether some tokens call a function with a named argument.
func passes(tokens []string, function, name string) bool {
	for ; len(tokens) > 1; tokens = tokens[1:] {
		if tokens[0] == function && tokens[1] == "(" {
			arguments, _ := rowsOf(wordsOf(tokens[1:]))
			if slices.ContainsFunc(arguments, func(a string) bool { return strings.HasPrefix(a, name+"\x00=\x00") }) {
				return true
			}
		}
	}
	return false
}
