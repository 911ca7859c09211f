package loss

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"certus/engine/lang/outline"
	"certus/engine/record"
)

var goTypes = set("bool byte rune string int int8 int16 int32 int64 uint uint8 uint16 uint32 uint64 float32 float64")

// acting returns the tokens that are in no statement, and yet decide what a program
// does: Go's struct tags, blank imports and basic types, and JavaScript's directives.
func (v version) acting() (found []outline.Word) {
	for i, w := range v.root.Words {
		isBlank := i > 0 && isString(w.Text) && v.root.Words[i-1].Text == "_"
		if path.Ext(v.path) == ".go" && (strings.HasPrefix(w.Text, "`") || isBlank || goTypes[w.Text]) || strings.HasPrefix(w.Text, `"use `) {
			found = append(found, w)
		}
	}
	return found
}

// lostDeclarations finds the acting tokens that the changed files have fewer of.
func (f *file) lostDeclarations(surplus map[string]int) (losses []record.Loss) {
	// A field may go with its uses, but one whose type is swapped stays in use.
	swapsType := slices.ContainsFunc(f.after.acting(), func(w outline.Word) bool { return surplus[w.Text] > 0 && goTypes[w.Text] })
	for _, w := range f.before.acting() {
		isRemoved := slices.ContainsFunc(f.Removed, func(l record.Lines) bool { return l.First <= w.Line && w.Line <= l.Last })
		if surplus[w.Text] < 0 && isRemoved && f.Path != "" && (!goTypes[w.Text] || swapsType) {
			surplus[w.Text]++
			losses = append(losses, f.lost(w.Line, "removes or rewrites %s", f.before.quote(w.Line)))
		}
	}
	return losses
}

// actingSurplus counts how many more of each acting token HEAD has.
func actingSurplus(files []*file) map[string]int {
	surplus := map[string]int{}
	for _, f := range files {
		for _, w := range f.after.acting() {
			surplus[w.Text]++
		}
		for _, w := range f.before.acting() {
			surplus[w.Text]--
		}
	}
	return surplus
}

// standardPackage matches the path of one of Go's own.
var standardPackage = regexp.MustCompile(`^"[a-z0-9/]+"$`)

// swappedPackages finds a standard package of Go whose name now stands for another, as when text/template replaces html/template.
func (f *file) swappedPackages() (losses []record.Loss) {
	if path.Ext(f.OldPath) != ".go" {
		return nil
	}
	before, after := f.before.root.Own(), f.after.root.Own()
	for _, w := range f.before.root.Words {
		replaces := func(now string) bool {
			return isString(now) && !slices.Contains(before, now) && path.Base("/"+now[1:]) == path.Base("/"+w.Text[1:])
		}
		if standardPackage.MatchString(w.Text) && !slices.Contains(after, w.Text) && slices.ContainsFunc(after, replaces) {
			losses = append(losses, f.lost(w.Line, "puts another package in place of %s", f.before.quote(w.Line)))
		}
	}
	return losses
}

var listsExports = regexp.MustCompile(`^(module \. exports =|__all__ =|export \{|export default \{)`)

// lostExports finds a name that a module no longer offers.
func lostExports(was, is part) []record.Loss {
	if names := binds(was.Code); len(names) > 0 && slices.Index(was.Own(), "export") == 0 && !is.file.after.exports(names[0]) {
		return []record.Loss{is.file.at(is.Lines.First, "takes %s out of the module's exports", names[0])}
	}
	if !listsExports.MatchString(strings.Join(was.Own(), " ")) {
		return nil
	}
	for _, token := range was.Own() {
		if (isName(token) || isString(token)) && !slices.Contains(is.Own(), token) {
			return []record.Loss{is.file.at(is.Lines.First, "takes %s out of the module's exports", token)}
		}
	}
	return nil
}

// exports reports whether a JavaScript file offers a name, in any of the ways.
func (v version) exports(name string) bool {
	return slices.ContainsFunc(v.root.Inner(), func(c *outline.Code) bool {
		own := c.Own()
		return slices.Contains(own, name) && (slices.Contains(own, "exports") || own[0] == "export" && (target(c) == nil || slices.Contains(binds(c), name)))
	})
}

// lostHead finds an edit to the decorators, bases or defaults of a definition.
// They take effect as it is defined, whether or not anything calls it.
func lostHead(was, is part) []record.Loss {
	if defines(was.Code) == "" || path.Ext(was.file.OldPath) != ".py" && !slices.Contains(was.Own(), "@") {
		return nil
	}
	old, now := actingHead(was.Own()), actingHead(is.Own())
	isLost := func(value []string) bool {
		return !slices.ContainsFunc(now[1:], func(other []string) bool { return slices.Equal(value, other) })
	}
	if slices.Equal(old[0], now[0]) && !slices.ContainsFunc(old[1:], isLost) {
		return nil
	}
	return []record.Loss{is.file.at(is.Lines.First, "edits the decorators, bases or default arguments of %s", defines(was.Code))}
}

// actingHead returns what precedes a Python function's name and then each parameter with its default, or else the whole head.
func actingHead(tokens []string) [][]string {
	def := slices.Index(tokens, "def")
	if def < 0 || def+2 >= len(tokens) {
		return [][]string{slices.DeleteFunc(slices.Clone(tokens), func(t string) bool { return t == "(" || t == ")" || t == "object" })}
	}
	head := [][]string{tokens[:def]}
	rows, _ := rowsOf(wordsOf(tokens[def+2:]))
	for _, parameter := range rows {
		parts := strings.Split(parameter, "\x00")
		if i := slices.Index(parts, "="); i >= 0 {
			head = append(head, append([]string{parts[0]}, parts[i:]...))
		}
	}
	return head
}
