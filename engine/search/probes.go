package search

import (
	"context"
	"regexp"
	"slices"

	"certus/config"
	"certus/engine/change"
	"certus/engine/drive/coverage"
	"certus/engine/lang"
	"certus/engine/lang/call"
	"certus/engine/lang/languages"
	"certus/engine/lang/outline"
	"certus/engine/lang/probe"
	"certus/engine/record"
)

// Limits on the probes that are added to those of the changed nodes.
const (
	maxAddedForNode = 30
	maxAddedForFile = 150
)

// watch says which statements the search watches: the changed ones, the others of
// their functions, which show that an input comes near, and those that use a changed definition.
type watch struct {
	// diff has a node for each probe.
	diff change.Diff
	// nodes gives the changed nodes that each probe speaks for.
	nodes [][]int
	// hasLines says that some changed code can have no probe.
	hasLines bool
	// names scores the functions that hold a probe, and far below them the others of their files.
	names names
}

func newWatch(ctx context.Context, diff *change.Diff, isWanted func(node int) bool) *watch {
	w := &watch{diff: *diff, names: names{}}
	w.diff.Sources = nil
	for _, source := range diff.Sources {
		f := watchedFile{text: source.Text, units: languages.Statements(ctx, source.Language, source.Path, source.Text).Units, nodes: map[outline.Site][]int{}}
		for i, site := range source.Sites {
			if isWanted(source.FirstNode + i) {
				f.add(site, source.FirstNode+i)
				w.hasLines = w.hasLines || site.Kind == outline.Line
			}
		}
		if len(f.sites) == 0 && len(source.Sites) > 0 {
			continue
		}
		for i, site := range source.Sites {
			if isWanted(source.FirstNode + i) {
				f.surround(site, source.FirstNode+i, len(source.Sites)+maxAddedForFile)
			}
		}
		for _, u := range f.units {
			score := 1
			if _, watched := f.nodes[u.Site]; watched {
				score = changedName
			}
			for ; u != nil; u = u.Parent {
				if u.Name != "" {
					w.names[u.Name] = max(w.names[u.Name], score)
				}
			}
		}
		source.Sites, source.FirstNode = f.sites, len(w.nodes)
		for _, site := range f.sites {
			w.nodes = append(w.nodes, f.nodes[site])
		}
		w.diff.Sources = append(w.diff.Sources, source)
	}
	w.diff.Nodes = make([]record.Node, len(w.nodes))
	return w
}

func (w *watch) kit(env *config.Env) func(probe.Layout) probe.Kit {
	return func(at probe.Layout) probe.Kit { return coverage.NewMeter(&w.diff, env, at).Kit }
}

type watchedFile struct {
	text  []byte
	units []*outline.Unit
	sites []outline.Site
	nodes map[outline.Site][]int
}

func (f *watchedFile) add(site outline.Site, nodes ...int) {
	if _, has := f.nodes[site]; !has {
		f.sites = append(f.sites, site)
	}
	f.nodes[site] = append(f.nodes[site], nodes...)
}

func functionOf(u *outline.Unit) *outline.Unit {
	for u != nil && u.Role != outline.Function {
		u = u.Parent
	}
	return u
}

// surround adds the probes that one changed node calls for, while the file has fewer than a limit.
func (f *watchedFile) surround(site outline.Site, node, limit int) {
	i := slices.IndexFunc(f.units, func(u *outline.Unit) bool { return u.Site == site })
	if i < 0 || site.Kind == outline.Line || len(f.sites) >= limit {
		return
	}
	function, added := functionOf(f.units[i]), 0
	var names []string
	if function == nil {
		names = f.dependents(f.units[i])
	}
	for _, u := range f.units {
		switch {
		case added == maxAddedForNode:
			return
		case functionOf(u) == nil, u.Site.Kind == outline.Body, u.Site.Kind == outline.Line:
		case functionOf(u) == function:
			f.add(u.Site)
			added++
		case function == nil && (f.mentions(u, names) || site.Start <= u.Site.Start && u.Site.End <= site.End):
			f.add(u.Site, node)
			added++
		}
	}
}

var (
	isImport   = regexp.MustCompile(`^(import|from)\b`)
	definition = regexp.MustCompile(`^(?:export |default |async )*(?:(?:def|class|function|enum) +(\w+)|(?:const |let |var )?([^=(:]+)(?::[^=(]+)?=)`)
	keywords   = []string{"import", "from", "as", "type"}
)

// dependents returns the names that a statement outside any function defines, and those defined later in terms of them.
func (f *watchedFile) dependents(changed *outline.Unit) (names []string) {
	for _, u := range f.units {
		if u != changed && (functionOf(u) != nil || !f.mentions(u, names)) {
			continue
		}
		text := f.head(u)
		if match := definition.FindStringSubmatch(text); match != nil {
			names = append(names, call.Words(match[1]+match[2])...)
		} else if isImport.MatchString(text) {
			names = append(names, call.Words(text)...)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(keywords, name) })
}

// head is a statement's text, up to the first statement within it.
func (f *watchedFile) head(u *outline.Unit) string {
	end := u.Site.End
	after, _ := slices.BinarySearchFunc(f.units, u.Site.Start+1, func(other *outline.Unit, start int) int { return other.Site.Start - start })
	if after < len(f.units) && f.units[after].Site.Start > u.Site.Start {
		end = min(end, f.units[after].Site.Start)
	}
	return string(f.text[u.Site.Start:end])
}

func (f *watchedFile) mentions(u *outline.Unit, names []string) bool {
	if len(names) == 0 {
		return false
	}
	text := f.head(u)
	return slices.ContainsFunc(names, func(name string) bool { return lang.ContainsWord(text, name) })
}
