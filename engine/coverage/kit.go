// Package coverage finds out which changed nodes ran on HEAD.
//
// The host decides what the nodes are. A Kit puts a probe on each, and a probe
// that fires sets its node's byte in one file at once, so nothing is lost when
// a process is killed. Probes attach only to a file that holds HEAD's exact
// text: both twins get the same Kit, and on BASE it finds nothing to watch.
package coverage

import (
	"embed"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"certus/config"
	"certus/config/shell"
	"certus/engine/change"
)

//go:embed guest
var guestFiles embed.FS

// hit is the byte of a node that ran.
const hit = '1'

// layout is where things lie in a guest.
type layout struct {
	root    string // of the image's own files
	work    string
	scratch string // writable by the application
}

func guestLayout() layout { return layout{root: "/", work: "/work", scratch: "/run/certus"} }

func (l layout) kit(name ...string) string {
	return path.Join(append([]string{l.scratch, "coverage"}, name...)...)
}

func (l layout) hits() string { return path.Join(l.scratch, "coverage.hits") }

// Kit is what a twin needs to report coverage. The zero Kit does nothing.
type Kit struct {
	// Files are written, executable, by absolute path.
	Files map[string][]byte
	// Prepare is a shell command for the application's user, to run once the
	// checkout and Files are in place and before the build. It may be empty.
	Prepare string
	// Collect holds absolute globs of the files that Read wants.
	Collect []string

	settings []setting
}

// setting is a value to put at the front of a variable that holds a list.
type setting struct{ name, value, separator string }

// NewKit returns the kit for a change. It holds collectors only for the
// languages that have changed nodes.
func NewKit(diff *change.Diff, env *config.Env) Kit { return newKit(diff, env, guestLayout()) }

func newKit(diff *change.Diff, env *config.Env, at layout) Kit {
	if len(diff.Nodes) == 0 {
		return Kit{}
	}
	b := builder{at: at, diff: diff, Kit: Kit{Files: map[string][]byte{}, Collect: []string{at.hits()}}}
	b.prepare(": >%[1]s && chmod 666 %[1]s || exit", shell.Quote(at.hits()))
	if sources := b.sources(change.Python); len(sources) > 0 {
		b.python(sources, env.Image)
	}
	if sources := b.sources(change.JavaScript); len(sources) > 0 {
		b.node(sources)
	}
	if sources := b.sources(change.Go); len(sources) > 0 {
		b.golang(sources)
	}
	if slices.ContainsFunc(diff.Sources, needsReport) {
		b.Collect = append(b.Collect, reportGlobs(env, at)...)
	}
	return b.Kit
}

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

type builder struct {
	Kit
	at   layout
	diff *change.Diff
}

// sources returns the language's files that have a site to probe.
func (b *builder) sources(language change.Language) []change.Source {
	return slices.DeleteFunc(slices.Clone(b.diff.Sources), func(s change.Source) bool {
		return s.Language != language || !slices.ContainsFunc(s.Sites, func(site change.Site) bool { return site.Kind != change.Line })
	})
}

func (b *builder) prepare(format string, args ...any) {
	script := b.at.kit("prepare.sh")
	b.Files[script] = fmt.Appendf(b.Files[script], format+"\n", args...)
	b.Prepare = "sh " + shell.Quote(script)
}

func (b *builder) set(name, value, separator string) {
	if s := (setting{name, value, separator}); !slices.Contains(b.settings, s) {
		b.settings = append(b.settings, s)
	}
}

// install copies an embedded file into the kit, filling in its @PLACEHOLDERS@.
func (b *builder) install(from, to string, replacements ...string) {
	text, err := guestFiles.ReadFile("guest/" + from)
	if err != nil {
		panic(err)
	}
	b.Files[to] = []byte(strings.NewReplacer(replacements...).Replace(string(text)))
}

// setFlags puts flags in a variable, and a wrapper on PATH that puts them back
// for a script that assigns the variable itself.
func (b *builder) setFlags(program, variable, flags string) {
	b.set(variable, flags, " ")
	b.set("PATH", b.at.kit("bin"), ":")
	// Bash where there is one: dash drops variables with names such as A-B.
	sh := path.Join(b.at.scratch, "coverage.shell", "sh")
	b.prepare(`mkdir -p %s && ln -sf "$(command -v bash || command -v sh)" %s || exit`, shell.Quote(path.Dir(sh)), shell.Quote(sh))
	b.install("wrapper.sh", b.at.kit("bin", program), "@SHELL@", sh, "@PROGRAM@", program, "@VARIABLE@", variable, "@FLAGS@", shell.Quote(flags))
}

// watched is a file for an interpreter's collector to look out for. Its text
// lies in Stem.text, and its probes in Stem.probes.
type watched struct {
	Suffix string `json:"suffix"`
	Stem   string `json:"stem"`
}

// plan tells a collector where to write and what to watch, by base name.
type plan struct {
	Hits  string               `json:"hits"`
	Files map[string][]watched `json:"files"`
}

// plan writes each source's text and probes, and returns a literal that both
// Python and JavaScript can read.
func (b *builder) plan(sources []change.Source, probes func(change.Source) []probe) string {
	p := plan{Hits: b.at.hits(), Files: map[string][]watched{}}
	copies := map[string][]string{}
	for _, name := range b.diff.Head.Paths() {
		key := path.Base(name) + b.diff.Head.Object(name)[len("100644"):]
		copies[key] = append(copies[key], name)
	}
	for _, s := range sources {
		name, stem := path.Base(s.Path), b.at.kit("files", fmt.Sprint(s.FirstNode))
		b.Files[stem+".text"] = s.Text
		b.Files[stem+".probes"] = literal(probes(s))
		p.Files[name] = append(p.Files[name], watched{b.suffix(s.Path, copies[name+b.diff.Head.Object(s.Path)[len("100644"):]]), stem})
	}
	return string(literal(p))
}

// suffix returns how a path must end to be this file, or its installed copy,
// and none of the files in the checkout that have the same name and text.
func (b *builder) suffix(name string, copies []string) string {
	if len(copies) > 1 {
		return path.Join(b.at.work, name)
	}
	switch dir := path.Base(path.Dir(name)); dir {
	case ".", "src", "lib":
		return "/" + path.Base(name)
	default:
		return "/" + dir + "/" + path.Base(name)
	}
}

// probe places one node for a collector: A and B are a line and a column for
// Python, and the two ends of a range for JavaScript.
type probe struct {
	Node int             `json:"node"`
	Kind change.SiteKind `json:"kind"`
	A    int             `json:"a"`
	B    int             `json:"b"`
}

func literal(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err) // only strings and numbers are passed
	}
	return text
}
