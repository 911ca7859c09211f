package loss

import (
	"slices"
	"strings"

	"certus/engine/lang/outline"
	"certus/engine/record"
)

// steps lists the statements of a part's functions. A class's methods are parts of their own.
func (p part) steps() (found []part) {
	var list func(c *outline.Code, inFunction bool)
	list = func(c *outline.Code, inFunction bool) {
		if inFunction && !isIdle(c) && len(c.Own()) > 0 {
			found = append(found, part{Code: c})
		}
		inFunction = inFunction || c.IsFunction()
		for _, inner := range c.Inner() {
			if inFunction || inner.IsFunction() && (defines(inner) == "" || len(inner.Own()) == 0) {
				list(inner, inFunction)
			}
		}
	}
	list(p.Code, false)
	return found
}

// control names what a keyword does, alike in each language.
var control = map[string]string{"raise": "raise", "throw": "raise", "assert": "raise", "except": "catch", "catch": "catch", "suppress": "catch"}

// effect names what a statement does besides working out a value: the function that
// it only calls, the field that it sets, the context that it only enters, or that it raises or catches.
// local holds the variables that only the function sees.
func effect(c *outline.Code, local map[string]bool) string {
	tokens := slices.DeleteFunc(outside(c.Own()), func(t string) bool { return t == "await" || t == "defer" || t == "go" })
	assigned := outside(target(c))
	switch {
	case len(tokens) > 0 && control[tokens[0]] == "catch":
		return "catch"
	case len(tokens) < 2 || c.IsFunction():
		return ""
	case control[tokens[0]] != "":
		return control[tokens[0]]
	case slices.Contains(tokens[:2], "with") && !slices.Contains(tokens, "as"):
	case !isName(tokens[0]) || local[tokens[0]]:
		return ""
	case len(assigned) > 1 && (assigned[1] == "." || assigned[1] == "["):
		tokens = assigned
	case len(assigned) > 0 || tokens[len(tokens)-1] != ")":
		return ""
	}
	for _, token := range slices.Backward(tokens) {
		if isName(token) {
			return token
		}
	}
	return ""
}

// effectsOf returns all that some parts could be doing for effect: each name in them, and raising or catching.
func effectsOf(parts []part) map[string]bool {
	effects := map[string]bool{}
	for _, p := range parts {
		for token := range uses(p.Code) {
			effects[token], effects[control[token]] = true, true
		}
	}
	return effects
}

func isVariable(c *outline.Code) bool {
	return len(target(c)) > 0 && !slices.Contains(target(c), ".") && !slices.Contains(target(c), "[")
}

// lostSteps finds a statement that a function loses while it gains none, or whose
// effect is nowhere in the changed code any more. A search compares only answers.
func lostSteps(was, is part, kept map[string]bool) []record.Loss {
	local, used := map[string]bool{}, uses(is.Code)
	for _, p := range was.steps() {
		for _, name := range binds(p.Code) {
			local[name] = local[name] || isVariable(p.Code) && (!used[name] || !slices.Contains(p.Own(), "("))
		}
	}
	lost, added := withoutEqual(was.steps(), is.steps(), func(p part) string { return strings.Join(p.Own(), " ") })
	for _, p := range lost {
		isDeadValue := isVariable(p.Code) && !hasAny(binds(p.Code), used) && !slices.Contains(p.Own(), "(")
		if does := effect(p.Code, local); len(added) == 0 && !isDeadValue || does != "" && !kept[does] {
			line := p.Lines.First
			return []record.Loss{was.file.lost(line, "removes %s and puts nothing like it in its place", was.file.before.quote(line))}
		}
	}
	return nil
}
