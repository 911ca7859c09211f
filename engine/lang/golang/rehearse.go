package golang

import (
	"bytes"
	"context"
	"encoding/gob"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"certus/engine/lang"
	"certus/engine/lang/capped"
	"certus/engine/lang/probe"
)

// The processor time that a rehearsal may take. Sound code needs a small part of it.
const (
	timePerRehearsal = 2 * time.Second
	timePerByte      = 5 * time.Microsecond
)

// A few lines of constants or types can keep the type checker busy for ever, or
// take all memory. Its results cannot leave a process, so a child does the same work first.
var rehearser = &capped.Work{Name: "type checker"}

func init() { rehearser.Serve(rehearse) }

// reading is all that the reading of some test files looks at.
type reading struct {
	Base, Head excerpt
	Tests      []string
}

func newReading(base, head probe.Tree, tests []string) reading {
	return reading{excerptOf(base, tests), excerptOf(head, tests), tests}
}

func (r reading) isAffordable(ctx context.Context) bool {
	var request bytes.Buffer
	if err := gob.NewEncoder(&request).Encode(r); err != nil {
		return false
	}
	_, ok := rehearser.Do(ctx, request.Bytes(), timePerRehearsal+time.Duration(request.Len())*timePerByte)
	return ok
}

// rehearse runs in the child. That it returns is all that is wanted of it.
func rehearse(request []byte) []byte {
	var r reading
	if err := gob.NewDecoder(bytes.NewReader(request)).Decode(&r); err != nil {
		panic(err) // The same program encoded it.
	}
	checked := map[string]bool{}
	for _, s := range r.scripts(context.Background()) {
		if dir, name := path.Dir(s.path), s.file.Name.Name; !checked[path.Join(dir, name)] {
			checked[path.Join(dir, name)] = true
			s.base.checkTests(dir, name, withoutBodies(s.file)) // as an offered test is
		}
	}
	return nil
}

// excerpt is a probe.Tree that holds some of a tree's files.
type excerpt map[string][]byte

func (e excerpt) Paths() []string      { return slices.Sorted(maps.Keys(e)) }
func (e excerpt) Has(name string) bool { _, ok := e[name]; return ok }
func (excerpt) Object(string) string   { return "" }

func (e excerpt) Read(name string) ([]byte, error) {
	if !e.Has(name) {
		return nil, fs.ErrNotExist
	}
	return e[name], nil
}

// excerptOf takes the folders of the tests, and the packages of their modules that those import.
func excerptOf(tree probe.Tree, tests []string) excerpt {
	folders := map[string][]string{}
	for _, name := range tree.Paths() {
		if path.Ext(name) == ".go" {
			folders[path.Dir(name)] = append(folders[path.Dir(name)], name)
		}
	}
	taken, size := excerpt{}, 0
	for _, test := range tests {
		root, module := goModule(tree, test)
		if text, err := tree.Read(path.Join(root, "go.mod")); err == nil {
			taken[path.Join(root, "go.mod")] = text
		}
		seen := map[string]bool{}
		for wanted := slices.Clone(folders[path.Dir(test)]); len(wanted) > 0 && size <= maxChecked; wanted = wanted[1:] {
			name := wanted[0]
			if taken.Has(name) || path.Dir(name) != path.Dir(test) && strings.HasSuffix(name, "_test.go") {
				continue
			}
			taken[name], _ = tree.Read(name)
			size += len(taken[name])
			for _, importPath := range importsOf(taken[name]) {
				if inner, within := lang.Within(module, importPath+"/."); within && !seen[inner] {
					seen[inner], wanted = true, append(wanted, folders[path.Join(root, inner)]...)
				}
			}
		}
	}
	return taken
}

func importsOf(text []byte) (paths []string) {
	file, err := parser.ParseFile(token.NewFileSet(), "", text, parser.ImportsOnly|parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	for _, spec := range file.Imports {
		importPath, _ := strconv.Unquote(spec.Path.Value) // it parsed
		paths = append(paths, importPath)
	}
	return paths
}
