package review

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/mod/modfile"

	"certus/engine/record"
)

// dependencyFile is a kind of file that declares dependencies, with its lock files.
type dependencyFile struct {
	locks []string
	// dependencies lists what the lock depends on, in any order and notation.
	dependencies func(text []byte) ([]string, error)
}

func dependencyFileOf(name string) (dependencyFile, bool) {
	switch path.Base(name) {
	case "package.json":
		return dependencyFile{
			[]string{"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"},
			sections(json.Unmarshal, "dependencies", "devDependencies", "optionalDependencies"),
		}, true
	case "composer.json":
		return dependencyFile{[]string{"composer.lock"}, sections(json.Unmarshal, "require", "require-dev")}, true
	case "pyproject.toml":
		return dependencyFile{
			[]string{"uv.lock", "poetry.lock", "pdm.lock"},
			sections(toml.Unmarshal, "project.dependencies", "project.optional-dependencies", "dependency-groups",
				"tool.poetry.dependencies", "tool.poetry.dev-dependencies", "tool.poetry.group", "tool.uv.dev-dependencies"),
		}, true
	case "Pipfile":
		return dependencyFile{[]string{"Pipfile.lock"}, sections(toml.Unmarshal, "packages", "dev-packages")}, true
	case "Cargo.toml":
		return dependencyFile{[]string{"Cargo.lock"}, crates}, true
	case "Gemfile":
		return dependencyFile{[]string{"Gemfile.lock"}, gems}, true
	case "go.mod":
		return dependencyFile{[]string{"go.sum"}, goRequirements}, true
	}
	return dependencyFile{}, false
}

// sections flattens the values at dotted keys of a JSON or TOML document.
func sections(unmarshal func([]byte, any) error, keys ...string) func([]byte) ([]string, error) {
	return func(text []byte) (entries []string, err error) {
		var document any
		if err := unmarshal(text, &document); err != nil {
			return nil, err
		}
		for _, key := range keys {
			value := document
			for part := range strings.SplitSeq(key, ".") {
				table, _ := value.(map[string]any)
				value = table[part]
			}
			entries = flatten(entries, key, value)
		}
		return entries, nil
	}
}

func flatten(entries []string, prefix string, value any) []string {
	prefix = prefix[:min(len(prefix), 256)]
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			entries = flatten(entries, prefix+"\x00"+key, value[key])
		}
	case []any:
		for _, item := range value {
			entries = flatten(entries, prefix, item)
		}
	default:
		entries = append(entries, strings.ReplaceAll(fmt.Sprint(prefix, "\x00", value), " ", ""))
	}
	return entries
}

// crates gives names only: Cargo.lock does not record the ranges asked for.
func crates(text []byte) ([]string, error) {
	entries, err := sections(toml.Unmarshal, "dependencies", "dev-dependencies", "build-dependencies")(text)
	for i, entry := range entries {
		entries[i] = strings.Split(entry, "\x00")[1]
	}
	return entries, err
}

var gemLine = regexp.MustCompile(`(?m)^\s*gem +["']([^"']+)["']((?:, *["'][^"']+["'])*)`)

func gems(text []byte) (entries []string, _ error) {
	for _, match := range gemLine.FindAllStringSubmatch(string(text), -1) {
		entries = append(entries, match[1]+code(match[2]))
	}
	return entries, nil
}

// goRequirements spells each requirement as the start of its line in go.sum.
func goRequirements(text []byte) (entries []string, _ error) {
	file, err := modfile.Parse("go.mod", text, nil)
	if err != nil {
		return nil, err
	}
	replaced := map[string]bool{}
	for _, replace := range file.Replace {
		replaced[replace.Old.Path] = true
	}
	for _, require := range file.Require {
		if !replaced[require.Mod.Path] {
			entries = append(entries, require.Mod.Path+" "+require.Mod.Version)
		}
	}
	return entries, nil
}

func (r *reviewer) staleLock(f *file) {
	kind, ok := dependencyFileOf(f.Path)
	if !ok || len(f.before) == 0 {
		return
	}
	read := func(lines []string) ([]string, error) {
		entries, err := kind.dependencies([]byte(strings.Join(lines, "\n")))
		slices.Sort(entries)
		return slices.Compact(entries), err
	}
	before, errBefore := read(f.before)
	after, errAfter := read(f.after)
	if errBefore != nil || errAfter != nil || slices.Equal(before, after) {
		return
	}
	lock := r.lockOf(f.Path, kind)
	if lock == "" || r.diff.Base.Object(lock) != r.diff.Head.Object(lock) {
		return
	}
	// go.sum is a set of checksums, so it is stale only if one is missing.
	if path.Base(lock) == "go.sum" {
		sums, _ := r.diff.Head.Read(lock)
		known := map[string]bool{}
		for _, line := range splitLines(sums) {
			entry, _, _ := strings.Cut(line, "/go.mod ")
			known[entry] = true
		}
		if !slices.ContainsFunc(after, func(entry string) bool {
			_, old := slices.BinarySearch(before, entry)
			return !old && !known[entry]
		}) {
			return
		}
	}
	r.remark("stale-lock", record.Warning, f, f.firstChange(), "The dependencies changed here and %s did not. Update it, so that installs get what this asks for.", lock)
}

// lockOf finds the lock beside a dependency file or, for a workspace's member, the one
// above that names its folder. Of several, one that changed wins.
func (r *reviewer) lockOf(name string, kind dependencyFile) (found string) {
	home := path.Dir(name)
	for dir := home; ; dir = path.Dir(dir) {
		for _, lock := range kind.locks {
			lock = path.Join(dir, lock)
			if !r.diff.Head.Has(lock) {
				continue
			}
			if r.diff.Base.Object(lock) != r.diff.Head.Object(lock) {
				return lock
			}
			if dir == home || r.names(lock, strings.TrimPrefix(home, dir+"/")) {
				found = lock
			}
		}
		if found != "" || dir == "." {
			return found
		}
	}
}

func (r *reviewer) names(lock, member string) bool {
	text, _ := r.diff.Head.Read(lock)
	return slices.ContainsFunc([]string{`"` + member + `"`, "  " + member + ":", "workspace:" + member + `"`},
		func(mention string) bool { return bytes.Contains(text, []byte(mention)) })
}
