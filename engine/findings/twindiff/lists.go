package twindiff

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"certus/config"
)

func length(list any) string { return strconv.Itoa(len(list.([]any))) }

func (c *comparison) lists(at config.Path, s samples) {
	if !steady(apply(s.all(), length)) {
		counted := len(at.Parts) == 1 && at.Parts[0].Key == "rows" && c.covered(parent(at).Child(config.Part{Key: "count"}))
		// An obligation that reads an item which one twin lacks has seen the difference.
		shorter := min(len(s.base[0].([]any)), len(s.head[0].([]any)))
		if s.differ(length) && !counted && !c.leadsToMention(at.Child(config.Part{Index: shorter, IsIndex: true})) {
			c.report(at, "has length %s on BASE and %s on HEAD", length(s.base[0]), length(s.head[0]))
			c.coincidental = true
		}
		return
	}

	if len(s.base[0].([]any)) > maxPairedItems {
		if len(s.base) > 1 && s.differ(spell) && !c.leadsToMention(at) {
			c.report(at, "differs in some of its %s items", length(s.base[0]))
		}
		return
	}

	identity := identifier(s)
	named := s.each(func(list any) any {
		return apply(list.([]any), func(value any) item { return item{identity(value), value} })
	})
	sorted := named.each(func(list any) any {
		return slices.SortedStableFunc(slices.Values(list.([]item)), func(a, b item) int { return cmp.Compare(a.name, b.name) })
	})
	// Row changes are found by comparing tables, and have no order of their own.
	ordered := at.Parts[0].Key != "changes" && steady(apply(named.base, order)) && steady(apply(named.head, order))
	switch {
	case !ordered:
		named = sorted
	case named.differ(order) && !sorted.differ(order):
		if len(s.base) > 1 && !c.leadsToMention(at) {
			c.report(at, "is in another order on HEAD")
			c.coincidental = true
		}
		return
	}
	for i := range s.base[0].([]any) {
		c.compare(at.Child(config.Part{Index: i, IsIndex: true}), named.each(func(list any) any { return list.([]item)[i].value }))
	}
}

// item is a list's element, with a name by which to find it in other repeats.
type item struct {
	name  string
	value any
}

func order(list any) string {
	return strings.Join(apply(list.([]item), func(i item) string { return i.name }), "\x00")
}

// identifier returns a name for an item that holds across repeats: its values
// in the columns that hold the same values every time on BASE. Columns that HEAD
// shares come first, so that items still pair up when one column has changed.
func identifier(s samples) func(value any) string {
	base, head := apply(s.base, columns), columns(s.head[0])
	var shared, changed []string
	for name, values := range base[0] {
		switch {
		case slices.ContainsFunc(base, func(other map[string][]string) bool { return !slices.Equal(other[name], values) }):
		case slices.Equal(head[name], values):
			shared = append(shared, name)
		default:
			changed = append(changed, name)
		}
	}
	slices.Sort(shared)
	slices.Sort(changed)
	names := slices.Concat(shared, changed)
	names = names[:min(len(names), maxColumns)]
	return func(value any) string {
		own := columns([]any{value})
		var name strings.Builder
		for _, column := range names {
			name.WriteString(strings.Join(own[column], ",") + "\n")
		}
		return name.String()
	}
}

// Bounds on the work of pairing a list's items.
const (
	maxPairedItems = 5000
	maxColumns     = 100
	maxColumnDepth = 4
)

// columns gathers the sorted values of a list's items by the keys that lead to them.
func columns(list any) map[string][]string {
	all := map[string][]string{}
	var walk func(name string, value any, depth int)
	walk = func(name string, value any, depth int) {
		if depth > maxColumnDepth {
			return
		}
		switch value := value.(type) {
		case map[string]any:
			for key, inner := range value {
				walk(name+"\x00"+key, inner, depth+1)
			}
		case []any:
			for _, inner := range value {
				walk(name, inner, depth+1)
			}
		default:
			all[name] = append(all[name], spell(value))
		}
	}
	walk("", list, 0)
	for _, values := range all {
		slices.Sort(values)
	}
	return all
}
