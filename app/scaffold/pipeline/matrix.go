package pipeline

import (
	"maps"
	"slices"

	"github.com/rhysd/actionlint"
)

// set gives a context a matrix's value, and each of its properties.
func (c contexts) set(name string, value actionlint.RawYAMLValue) {
	switch value := value.(type) {
	case *actionlint.RawYAMLString:
		c[name] = c.fill(&actionlint.String{Value: value.Value})
	case *actionlint.RawYAMLObject:
		for property, inner := range value.Props {
			c.set(name+"."+property, inner)
		}
	default:
		c[name] = unknown
	}
}

func combinations(list *actionlint.MatrixCombinations) (all []contexts) {
	for i := 0; list != nil && i < min(len(list.Combinations), maxCells); i++ {
		c := contexts{}
		for name, assign := range list.Combinations[i].Assigns {
			c.set("matrix."+name, assign.Value)
		}
		all = append(all, c)
	}
	return all
}

// agrees reports whether a cell has a combination's value wherever it has one at all.
func agrees(cell, combination contexts) bool {
	for name, value := range combination {
		if own, has := cell[name]; has && own != value {
			return false
		}
	}
	return true
}

// cellsOf expands a job's matrix. The first cell has the first value of each row.
func cellsOf(strategy *actionlint.Strategy) []contexts {
	if strategy == nil || strategy.Matrix == nil {
		return []contexts{{}}
	}
	m := strategy.Matrix
	if m.Expression != nil || len(m.Rows) > maxCells {
		return []contexts{{"matrix": unknown}}
	}
	cells := []contexts{{}}
	for _, name := range slices.Sorted(maps.Keys(m.Rows)) {
		values := slices.DeleteFunc(slices.Clone(m.Rows[name].Values), func(v actionlint.RawYAMLValue) bool {
			text, ok := v.(*actionlint.RawYAMLString)
			return ok && otherSystem.MatchString(text.Value)
		})
		if m.Rows[name].Expression != nil {
			values = []actionlint.RawYAMLValue{nil}
		}
		var product []contexts
		for _, cell := range cells {
			for _, value := range values[:min(len(values), maxCells-len(product))] {
				next := maps.Clone(cell)
				next.set("matrix."+name, value)
				product = append(product, next)
			}
		}
		cells = product
	}
	for _, excluded := range combinations(m.Exclude) {
		cells = slices.DeleteFunc(cells, func(cell contexts) bool { return agrees(cell, excluded) })
	}
	if len(m.Rows) == 0 {
		cells = nil
	}
	originals := make([]contexts, len(cells))
	for i, cell := range cells {
		originals[i] = maps.Clone(cell)
	}
	for _, included := range combinations(m.Include) {
		extends := false
		for i, original := range originals {
			if agrees(original, included) {
				maps.Copy(cells[i], included)
				extends = true
			}
		}
		if !extends {
			cells = append(cells, included)
		}
	}
	return cells
}
