package loss

import (
	"path"
	"slices"
	"strings"

	"certus/engine/record"
)

// displacedEffects finds a Go function that keeps its statements, while their effects land
// elsewhere or at another time. No mutant is made of such an edit, and no answer need show it.
func displacedEffects(was, is part) []record.Loss {
	if path.Ext(was.file.OldPath) != ".go" || !was.IsFunction() {
		return nil
	}
	if hasPointerReceiver(was.Own()) != hasPointerReceiver(is.Own()) {
		return []record.Loss{is.file.at(is.Lines.First, "changes whether %s works on a copy of its receiver", defines(was.Code))}
	}
	spell := func(p part) string { return strings.Join(p.Own(), " ") }
	lost, added := withoutEqual(was.steps(), is.steps(), spell)
	for _, p := range lost {
		line, old := p.Lines.First, spell(p)
		bare := strings.TrimPrefix(strings.TrimPrefix(old, "defer "), "go ")
		if slices.ContainsFunc(added, func(now part) bool { return spell(now) == bare || spell(now) == "go "+bare }) {
			return []record.Loss{was.file.lost(line, "alters when %s runs", was.file.before.quote(line))}
		}
		for _, name := range binds(p.Code) {
			if name != "_" && isVariable(p.Code) && !was.declares(name) && is.declares(name) {
				return []record.Loss{was.file.lost(line, "sets a local variable in place of the package's %s", name)}
			}
		}
	}
	return nil
}

func hasPointerReceiver(head []string) bool {
	return len(head) > 2 && head[1] == "(" && slices.Contains(head[:max(slices.Index(head, ")"), 0)], "*")
}

// declares reports whether a Go function has a variable or parameter of its own by some name.
func (p part) declares(name string) bool {
	for c := range p.All() {
		own := c.Own()
		if !c.IsFunction() && slices.Index(own, "var") != 0 {
			own = own[:max(slices.Index(own, ":="), 0)]
		}
		if slices.Contains(own, name) {
			return true
		}
	}
	return false
}
