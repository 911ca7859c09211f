package suite

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// goEvent is a line of `go test -json`.
type goEvent struct {
	Action, Package, Test, Output string
	// ImportPath and FailedBuild come from Go 1.24 and later.
	ImportPath, FailedBuild string
}

// unbuilt is how Go before 1.24 says, in the midst of its JSON, that a package did not compile.
var unbuilt = regexp.MustCompile(`^FAIL\s+(\S+) \[(?:build|setup) failed\]`)

// goPackage follows one package's events.
type goPackage struct {
	// running holds what each unfinished test first printed.
	running  map[string]string
	failures int
	panicked string
	ended    bool
}

func (r *report) parseGo(body string, modules map[string]string) error {
	packages, compiler := map[string]*goPackage{}, map[string]string{}
	for line := range strings.Lines(body) {
		var e goEvent
		if match := unbuilt.FindStringSubmatch(line); match != nil {
			e = goEvent{Action: "fail", Package: match[1], FailedBuild: match[1]}
		} else if !strings.HasPrefix(line, "{") {
			continue // printed by the suite's own command
		} else if err := json.Unmarshal([]byte(line), &e); err != nil {
			return malformed(err)
		}
		if e.Package == "" {
			if !strings.HasPrefix(e.Output, "#") {
				compiler[e.ImportPath] = cmp.Or(compiler[e.ImportPath], e.Output)
			}
			continue
		}
		if packages[e.Package] == nil {
			packages[e.Package] = &goPackage{running: map[string]string{}}
		}
		unit := goFolder(modules, e.Package)
		if e.FailedBuild != "" || e.Test == "" && unbuilt.MatchString(e.Output) {
			r.mark(unit, unloaded, cmp.Or(compiler[e.FailedBuild], "it does not compile"))
			packages[e.Package].ended = true
		} else {
			r.addGoEvent(packages[e.Package], unit, e)
		}
	}
	if slices.ContainsFunc(slices.Collect(maps.Values(packages)), func(p *goPackage) bool { return !p.ended }) {
		return errUnfinished
	}
	return nil
}

func (r *report) addGoEvent(p *goPackage, unit string, e goEvent) {
	end, ends := map[string]result{"pass": passed, "fail": failed, "skip": skipped}[e.Action]
	switch said, running := p.running[e.Test]; {
	case e.Action == "run":
		p.running[e.Test] = ""
	case e.Action == "output" && strings.HasPrefix(e.Output, "panic: "):
		p.panicked = e.Output
	case e.Action == "output" && running && said == "" && !goFraming.MatchString(e.Output):
		p.running[e.Test] = e.Output
	case ends && e.Test != "":
		delete(p.running, e.Test)
		c := testCase{name: e.Test, unit: unit, titles: strings.Split(e.Test, "/"), result: end}
		if unit != "." {
			c.name = unit + "." + e.Test
		}
		if end == failed {
			c.message = cmp.Or(said, p.panicked)
			p.failures++
		}
		r.add(c)
	case ends:
		p.ended = true
		// A panic fails its test, and keeps the later ones from running.
		if len(p.running) > 0 || end == failed && (p.failures == 0 || p.panicked != "") {
			r.mark(unit, crashed, cmp.Or(p.panicked, "its process ended before its tests did"))
		}
		r.mark(unit, loaded, "")
	}
}

var goFraming = regexp.MustCompile(`^\s*(===|---) [A-Z]+`)

// goFolder finds a package's folder through the innermost module that holds it.
func goFolder(modules map[string]string, importPath string) string {
	for module := importPath; module != "." && module != "/"; module = path.Dir(module) {
		if dir, ok := modules[module]; ok {
			return path.Join(dir, strings.TrimPrefix(importPath, module))
		}
	}
	return importPath
}
