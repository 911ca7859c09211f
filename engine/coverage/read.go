package coverage

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/change"
	"certus/engine/record"
)

// Read returns what ran, given the files that the kit's Collect matched on HEAD.
func Read(diff *change.Diff, env *config.Env, files map[string][]byte) record.Coverage {
	return read(diff, env, files, guestLayout())
}

func read(diff *change.Diff, env *config.Env, files map[string][]byte, at layout) record.Coverage {
	coverage := record.Coverage{Ran: []int{}, Unmeasured: map[string]string{}}
	hits, collected := files[at.hits()]
	reports := readReports(diff, env, files, at)
	for _, s := range diff.Sources {
		lines := reports.of(s)
		for i, site := range s.Sites {
			node := s.FirstNode + i
			switch {
			case site.Kind == change.Line && lines == nil:
				coverage.Unmeasured[s.Path] = reports.whyNone(s)
			case site.Kind == change.Line:
				if lines.ran(diff.Nodes[node].Lines) {
					coverage.Ran = append(coverage.Ran, node)
				}
			case !collected:
				coverage.Unmeasured[s.Path] = "the twin's record of what ran was not collected"
			case node < len(hits) && hits[node] == hit:
				coverage.Ran = append(coverage.Ran, node)
			}
		}
		if s.Language != change.Go {
			continue
		}
		if _, module := goModule(diff.Head, s.Path); module == "" {
			coverage.Unmeasured[s.Path] = "it is in no Go module: add a go.mod"
		}
	}
	if len(coverage.Unmeasured) == 0 {
		coverage.Unmeasured = nil
	}
	return coverage
}

func needsReport(s change.Source) bool {
	return slices.ContainsFunc(s.Sites, func(site change.Site) bool { return site.Kind == change.Line })
}

func reportGlobs(env *config.Env, at layout) []string {
	var globs []string
	for _, suite := range env.Tests {
		for _, glob := range suite.Coverage {
			globs = append(globs, path.Join(at.work, suite.Dir, glob))
		}
	}
	return globs
}

func readReports(diff *change.Diff, env *config.Env, files map[string][]byte, at layout) *reports {
	r := &reports{configured: len(reportGlobs(env, at)) > 0, counts: map[string]map[int]bool{}}
	var places *locator
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if name == at.hits() {
			continue
		}
		relative := strings.TrimPrefix(name, at.work+"/")
		if committed, err := diff.Head.Read(relative); err == nil && bytes.Equal(committed, files[name]) {
			r.problem = relative + " is the committed copy, not one that this run wrote"
			continue
		}
		sections, err := parseReport(files[name])
		if err != nil {
			r.problem = relative + ": " + err.Error()
			continue
		}
		if places == nil {
			places = newLocator(diff.Head, env, at)
		}
		for _, s := range sections {
			r.add(places.locate(s, name), s.lines)
		}
	}
	return r
}
