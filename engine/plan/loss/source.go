package loss

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"certus/engine/change"
	"certus/engine/lang"
	"certus/engine/lang/outline"
	"certus/engine/record"
)

// removals gathers what a change takes out of its source and puts nothing in place of.
type removals struct {
	diff    *change.Diff
	losses  []record.Loss
	dropped []string
	counted map[corpus]map[string]int
}

// outer lists the statements that are in no function, and the outermost functions.
// Their group is the class or type that they belong to.
func (v version) outer(f *file) (parts []part) {
	var list func(within *outline.Code, group string)
	list = func(within *outline.Code, group string) {
		for _, c := range within.Inner() {
			name, own := defines(c), c.Own()
			switch {
			case c.IsFunction() && (len(own) == 0 || name == ""):
				// The statement around it defines it.
			case c.IsFunction() && len(own) > 2 && own[0] == "func" && own[1] == "(":
				parts = append(parts, part{Code: c, file: f, group: receiverOf(own)})
			default:
				parts = append(parts, part{Code: c, file: f, group: group})
				if name != "" && !c.IsFunction() {
					list(c, name)
				} else if !c.IsFunction() {
					list(c, group)
				}
			}
		}
	}
	list(v.root, "")
	return parts
}

// receiverOf returns the type in the head of a Go method.
func receiverOf(head []string) string {
	end := slices.IndexFunc(head, func(token string) bool { return token == ")" || token == "[" })
	return head[max(end-1, 0)]
}

// identity is equal for a statement and its edited or moved self, which is a changed node.
func identity(p part) string {
	if names := binds(p.Code); len(names) > 0 && !slices.Contains(target(p.Code), ".") && !slices.Contains(target(p.Code), "[") {
		return p.group + "." + strings.Join(names, ",")
	}
	own := p.Own()
	if assigned := target(p.Code); assigned != nil {
		return strings.Join(assigned, " ") + " ="
	}
	if len(own) > 0 && keywords[own[0]] {
		return own[0]
	}
	if i := slices.Index(own, "("); i >= 0 {
		own = own[:i]
	}
	return strings.Join(own, " ")
}

func (r *removals) compare(files []*file) {
	var old, now []part
	surplus := actingSurplus(files)
	for _, f := range files {
		old, now = append(old, f.before.outer(f)...), append(now, f.after.outer(f)...)
		r.losses = append(r.losses, slices.Concat(r.lostImports(f), f.lostDeclarations(surplus), f.swappedPackages())...)
	}
	isImport := func(p part) bool { return importOf(p.Code) != nil }
	old, now = slices.DeleteFunc(old, isImport), slices.DeleteFunc(now, isImport)
	old, now = withoutEqual(old, now, func(p part) string { return p.file.Path + p.group + outline.Spell(p.Words) })
	gone, _ := withoutEqual(old, now, identity)
	isGone := map[*outline.Code]bool{}
	for _, p := range gone {
		if isGone[p.Code] = true; !isGone[p.Parent] && len(r.losses) < maxLosses {
			r.remove(p)
		}
	}
	forms := map[string][]part{}
	for _, p := range now {
		forms[identity(p)] = append(forms[identity(p)], p)
	}
	kept := effectsOf(now)
	for _, name := range r.dropped {
		kept[name] = true // its callers now do its work
	}
	for _, was := range old {
		kin := forms[identity(was)]
		if i := max(slices.IndexFunc(kin, func(p part) bool { return p.file == was.file }), 0); !isGone[was.Code] && len(kin) > 0 {
			r.losses = append(r.losses, slices.Concat(lostHead(was, kin[i]), lostExports(was, kin[i]), lostSteps(was, kin[i], kept), displacedEffects(was, kin[i]))...)
			forms[identity(was)] = slices.Delete(kin, i, i+1)
		}
	}
}

// doesNothing matches the statements whose loss no caller can see.
var doesNothing = regexp.MustCompile(`^(pass$|(global|nonlocal) |(console|(self \. )?_?(?i:log|logger|logging)|slog) \. \w+ \()`)

func isIdle(c *outline.Code) bool {
	return importOf(c) != nil || doesNothing.MatchString(strings.Join(c.Own(), " "))
}

// remove excuses a definition that goes with all its uses, or that nothing could
// use. One that nothing named may be called by a framework, or from outside.
func (r *removals) remove(p part) {
	if isIdle(p.Code) {
		return
	}
	names, own := binds(p.Code), p.Own()
	// Rust calls a trait's methods without naming them, and may do without one.
	isUsedUnseen := path.Ext(p.file.OldPath) == ".rs" && (p.IsFunction() || slices.Contains(own, "pub"))
	if len(names) == 1 && !isUsedUnseen && len(own) > 0 && own[0] != "@" && !slices.Contains(target(p.Code), ".") {
		name, language := names[0], p.file.before.language
		wasUsed := r.mentions(corpus{r.diff.Base, language}, name, 2)
		if !r.mentions(corpus{r.diff.Head, language}, name, 1) && (wasUsed || isPrivate(p, name)) {
			r.dropped = append(r.dropped, name)
			return
		}
	}
	r.losses = append(r.losses, p.file.lost(p.Lines.First, "removes %s", p.file.before.quote(p.Lines.First)))
}

func isPrivate(p part, name string) bool {
	own := p.Own()
	switch {
	case defines(p.Code) == "" && slices.Contains(own, "("):
		return false // its value is a call, which may do something
	case path.Ext(p.file.OldPath) == ".go":
		return unicode.IsLower([]rune(name)[0]) && name != "init" && name != "main"
	case path.Ext(p.file.OldPath) == ".java":
		return false // even a private member may be reached by reflection
	case path.Ext(p.file.OldPath) == ".py":
		return strings.HasPrefix(name, "_") && !strings.HasSuffix(name, "_")
	}
	return strings.HasPrefix(name, "#") || p.group == "" && own[0] != "export"
}

// maxSearchedFiles bounds the files that are searched for a name. In a larger tree, every name is taken to be in use.
const maxSearchedFiles = 5000

// corpus is a tree's code of one language, with its templates and settings.
type corpus struct {
	tree     *change.Tree
	language lang.Language
}

// mentions reports whether a name stands at least so often in a corpus.
func (r *removals) mentions(in corpus, name string, times int) bool {
	if _, known := r.counted[in]; !known {
		r.counted[in] = in.countNames(r.diff)
	}
	return r.counted[in] == nil || r.counted[in][strings.TrimPrefix(name, "#")] >= times
}

// countNames returns nil if there are too many files.
func (c corpus) countNames(diff *change.Diff) map[string]int {
	files := slices.DeleteFunc(c.tree.Paths(), func(file string) bool { return diff.LanguageOf(file) != c.language && !namesCode[lang.Extension(file)] })
	if len(files) > maxSearchedFiles {
		return nil
	}
	counts := map[string]int{}
	endsName := func(r rune) bool { return r != '_' && r != '$' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for _, file := range files {
		text, _ := c.tree.Read(file) // one too large to read names nothing
		for line := range strings.Lines(string(text)) {
			if code := strings.TrimSpace(line); !strings.HasPrefix(code, "//") && !strings.HasPrefix(code, "# ") {
				for name := range strings.FieldsFuncSeq(code, endsName) {
					counts[name]++
				}
			}
		}
	}
	return counts
}

var namesCode = set("html jinja j2 tmpl gohtml toml cfg ini yaml yml")

// lostImports finds the repository's own code that was loaded only for what loading does, or to be passed on.
func (r *removals) lostImports(f *file) (losses []record.Loss) {
	used, kept := uses(f.before.root), map[string]bool{}
	for c := range f.after.root.All() {
		if i := importOf(c); i != nil && c.Unit != nil {
			kept[i.module] = kept[i.module] || len(i.names) == 0
			for _, name := range i.names {
				kept[name] = true
			}
		}
	}
	for _, p := range f.before.outer(f) {
		i := importOf(p.Code)
		if i == nil || f.Path == "" {
			continue
		}
		onlyLoaded := len(i.names) == 0 && !kept[i.module]
		passedOn := slices.ContainsFunc(i.names, func(name string) bool { return !used[name] && !kept[name] && r.isModule(i, name, f) })
		if onlyLoaded || passedOn {
			losses = append(losses, f.lost(p.Lines.First, "removes an import that may matter in itself, %s", f.before.quote(p.Lines.First)))
		}
	}
	return losses
}

// isModule reports whether an unused name is a Python module of the repository, or one that a package offers.
func (r *removals) isModule(i *imported, name string, f *file) bool {
	words := strings.Fields(i.as[name])
	isOwn := func(file string) bool {
		return path.Ext(file) == ".py" && (slices.Contains(words, lang.Stem(file)) || slices.Contains(words, path.Base(path.Dir(file))))
	}
	if i.module != "" {
		words = words[1:]
	}
	return path.Ext(f.OldPath) == ".py" && (name == "*" || path.Base(f.OldPath) == "__init__.py" && i.module != "" || slices.ContainsFunc(r.diff.Base.Paths(), isOwn))
}

var statesVersion = regexp.MustCompile(`^((export )?(const|let|var) )?(__version__|version|Version|VERSION)( : str| string)? = "v?\d+(\.\d+)+[\w.+-]*"$`)

// inertNodes finds the changed statements that need only run.
func inertNodes(diff *change.Diff, files []*file) (inert []int) {
	type place struct {
		path string
		site outline.Site
	}
	isInert := map[place]bool{}
	for _, f := range files {
		was, used := f.before.imports(), uses(f.before.root)
		for _, c := range f.after.root.Inner() {
			i := importOf(c)
			rebinds := i != nil && (len(i.names) == 0 || slices.ContainsFunc(i.names, func(name string) bool {
				return !slices.Contains(was[name], i.as[name]) && (used[name] || name == "*" || was[name] != nil || !uses(f.after.root)[name])
			}))
			isInert[place{f.Path, c.Unit.Site}] = i != nil && !rebinds || statesVersion.MatchString(strings.Join(c.Own(), " "))
		}
	}
	for _, s := range diff.Sources {
		for i, site := range s.Sites {
			if isInert[place{s.Path, site}] {
				inert = append(inert, s.FirstNode+i)
			}
		}
	}
	return inert
}
