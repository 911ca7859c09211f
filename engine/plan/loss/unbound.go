package loss

import (
	"path"
	"slices"
	"strings"

	"certus/engine/lang"
	"certus/engine/lang/outline"
	"certus/engine/record"
)

// Python and JavaScript look a name up only as a statement runs. So a change can
// break a statement that it leaves alone, and nothing asks that such a one runs.

var looksUpLate = set("py js jsx mjs cjs ts tsx mts cts")

// scoped is a statement, and the definitions around it as a path.
type scoped struct {
	*outline.Code
	scope string
}

func (s scoped) key() string { return s.scope + "\x00" + strings.Join(s.Own(), "\x00") }

// scopes holds the names that each scope binds.
type scopes map[[2]string]bool

func (s scopes) bind(scope string, names []string) {
	for _, name := range names {
		s[[2]string{scope, name}] = true
	}
}

func (s scopes) resolves(scope, name string) bool {
	for !s[[2]string{scope, name}] {
		if scope == "" {
			return false
		}
		scope = scope[:strings.LastIndexByte(scope, '/')]
	}
	return true
}

// scoped lists a file's statements, and what they bind.
func (v version) scoped() (all []scoped, bound scopes) {
	bound = scopes{}
	var list func(within *outline.Code, scope string)
	list = func(within *outline.Code, scope string) {
		for _, c := range within.Inner() {
			inner := scope
			if i := importOf(c); i != nil {
				bound.bind(scope, i.names)
			} else if defines(c) != "" || isVariable(c) || hasAny(target(c), declaring) {
				bound.bind(scope, binds(c))
			}
			if defines(c) != "" || c.IsFunction() {
				inner += "/" + strings.ReplaceAll(defines(c), "/", "")
			}
			bound.bind(inner, slices.Concat(parameters(c), boundInPassing(c.Own())))
			all = append(all, scoped{c, inner})
			list(c, inner)
		}
	}
	bound.bind("", v.root.Own()) // `let x` is no statement
	list(v.root, "")
	return all, bound
}

var declaring = set("const let var")

// parameters returns the names in the head of a function.
func parameters(c *outline.Code) (names []string) {
	own := c.Own()
	open := slices.Index(own, "(")
	if open < 0 || !c.IsFunction() && !slices.Contains(own[:open], "def") {
		return nil
	}
	rows, _ := rowsOf(wordsOf(own[open:]))
	for _, row := range rows {
		if tokens := slices.DeleteFunc(strings.Split(row, "\x00"), func(t string) bool { return !isName(t) }); len(tokens) > 0 {
			names = append(names, tokens[0])
		}
	}
	return names
}

// boundInPassing returns the names that a loop, an `as` or a lambda binds.
func boundInPassing(tokens []string) (names []string) {
	binding := false
	for i, token := range tokens {
		binding = token == "for" || token == "lambda" || token == "catch" || binding && !slices.Contains([]string{"in", "of", ":", "="}, token)
		if isName(token) && (binding || i > 0 && tokens[i-1] == "as" || i+1 < len(tokens) && tokens[i+1] == "=>") {
			names = append(names, token)
		}
	}
	return names
}

// reads returns the variables that a statement looks up, without its fields, keys and named arguments.
func reads(c *outline.Code) (names []string) {
	tokens := slices.Concat([]string{""}, c.Own(), []string{""})
	for i := 1; i < len(tokens)-1; i++ {
		before, after := tokens[i-1], tokens[i+1]
		isKey := after == "=" || after == ":" && (before == "{" || before == "," || before == "")
		if isName(tokens[i]) && before != "." && before != "?." && !isKey {
			names = append(names, tokens[i])
		}
	}
	return names
}

// unbound finds a statement that stays as it was, and uses a name whose import, variable or parameter is gone.
func (f *file) unbound() (losses []record.Loss) {
	if !looksUpLate[lang.Extension(f.Path)] || f.OldPath == "" {
		return nil
	}
	old, was := f.before.scoped()
	now, is := f.after.scoped()
	stays := map[string]bool{}
	for _, s := range old {
		stays[s.key()] = true
	}
	for _, s := range now {
		// A changed statement has to run, and so shows that its names are there.
		if !stays[s.key()] {
			is.bind(s.scope, reads(s.Code))
		}
	}
	if path.Ext(f.Path) == ".py" && is.resolves("", "*") {
		return nil
	}
	for _, s := range now {
		isGone := func(name string) bool { return was.resolves(s.scope, name) && !is.resolves(s.scope, name) }
		if names := reads(s.Code); stays[s.key()] && importOf(s.Code) == nil && slices.ContainsFunc(names, isGone) {
			name := names[slices.IndexFunc(names, isGone)]
			losses = append(losses, f.at(s.Lines.First, "removes or renames %s, which %s still uses", name, f.after.quote(s.Lines.First)))
			is.bind(s.scope, []string{name})
		}
	}
	return losses
}
