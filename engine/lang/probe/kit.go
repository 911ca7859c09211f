// Package probe builds the kit that shows which changed nodes ran on HEAD.
//
// The host decides what the nodes are. A Kit puts a probe on each, and a probe
// that fires sets its node's byte in one file at once, so nothing is lost when
// a process is killed. Probes attach only to a file that holds HEAD's exact
// text: both twins get the same Kit, and on BASE it finds nothing to watch.
package probe

import (
	_ "embed"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"certus/config"
	"certus/config/shell"
	"certus/engine/lang/outline"
)

//go:embed wrapper.sh
var wrapper string

// ByteOrderMark may start a source file, and no interpreter counts it.
const ByteOrderMark = "\xef\xbb\xbf"

// Tree is the files of a commit.
type Tree interface {
	Paths() []string
	Has(name string) bool
	Object(name string) string
	Read(name string) ([]byte, error)
}

// Source is a file of HEAD that holds changed nodes.
type Source struct {
	Path string
	Text []byte
	// Sites[i] is where Change.Nodes[FirstNode+i] can be seen to run.
	Sites     []outline.Site
	FirstNode int
}

// Hit is the byte of a node that ran.
const Hit = '1'

// Layout is where things lie in a guest.
type Layout struct {
	Root    string // of the image's own files
	Work    string
	Scratch string // writable by the application
}

// Kit is the path of one of the kit's files.
func (l Layout) Kit(name ...string) string {
	return path.Join(append([]string{l.Scratch, "coverage"}, name...)...)
}

// Hits is the file that has a byte for each node.
func (l Layout) Hits() string { return path.Join(l.Scratch, "coverage.hits") }

// Kit is what a twin needs to report coverage. The zero Kit does nothing.
type Kit struct {
	// Files are written, executable, by absolute path.
	Files map[string][]byte
	// Prepare is a shell command for the application's user, to run once the
	// checkout and Files are in place and before the build. It may be empty.
	Prepare string
	// Collect holds absolute globs of the files that say what ran.
	Collect []string
	// Trace is a file that is kept as evidence in place of coverage, if it is set.
	Trace string
	// Unwatched gives, by path, why a source file has no probes.
	Unwatched map[string]string

	settings []setting
}

// setting is a value to put at the front of a variable that holds a list.
type setting struct{ name, value, separator string }

// Environ returns a command's whole environment with the kit joined in.
func (k Kit) Environ(env map[string]string) map[string]string {
	joined := map[string]string{}
	maps.Copy(joined, env)
	for _, s := range k.settings {
		if theirs := joined[s.name]; theirs != "" {
			joined[s.name] = s.value + s.separator + theirs
		} else if s.name != "PATH" { // a shell's default PATH must not be replaced
			joined[s.name] = s.value
		}
	}
	return joined
}

// Builder is a Kit that languages are adding to.
type Builder struct {
	Kit
	At    Layout
	Head  Tree
	Image config.Image
	Nodes int
}

// Run adds a line to the script that prepares a twin.
func (b *Builder) Run(format string, args ...any) {
	script := b.At.Kit("prepare.sh")
	b.Files[script] = fmt.Appendf(b.Files[script], format+"\n", args...)
	b.Prepare = "sh " + shell.Quote(script)
}

// Set puts a value at the front of a variable that holds a list.
func (b *Builder) Set(name, value, separator string) {
	if s := (setting{name, value, separator}); !slices.Contains(b.settings, s) {
		b.settings = append(b.settings, s)
	}
}

// Install adds a file to the kit, filling in its @PLACEHOLDERS@.
func (b *Builder) Install(name, text string, replacements ...string) {
	b.Files[name] = []byte(strings.NewReplacer(replacements...).Replace(text))
}

// SetFlags puts flags in a variable, and a wrapper on PATH that puts them back
// for a script that assigns the variable itself.
func (b *Builder) SetFlags(program, variable, flags string) {
	b.Set(variable, flags, " ")
	b.Set("PATH", b.At.Kit("bin"), ":")
	// Bash where there is one: dash drops variables with names such as A-B.
	sh := path.Join(b.At.Scratch, "coverage.shell", "sh")
	b.Run(`mkdir -p %s && ln -sf "$(command -v bash || echo /bin/sh)" %s || exit`, shell.Quote(path.Dir(sh)), shell.Quote(sh))
	b.Install(b.At.Kit("bin", program), wrapper, "@SHELL@", sh, "@PROGRAM@", program, "@VARIABLE@", variable, "@FLAGS@", shell.Quote(flags))
}
