package scaffold

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"certus/config/shell"
)

// line names one of a draft's lines: a package, variable, datastore or service, or a suite or its variable.
type line struct{ section, name string }

func suiteLine(index int, variable string) line { return line{fmt.Sprint("tests ", index), variable} }

// writer lays out YAML with comments, which marshalling would not give.
type writer struct {
	strings.Builder
	comments map[line]string
}

func (w *writer) line(indent int, format string, args ...any) {
	fmt.Fprintf(w, "%s%s\n", strings.Repeat("  ", indent), fmt.Sprintf(format, args...))
}

// comment wraps text at about 90 columns.
func (w *writer) comment(indent int, text string) {
	line := "#"
	for word := range strings.FieldsSeq(printable(text)) {
		if len(line)+len(word) > 88 && line != "#" {
			w.line(indent, "%s", line)
			line = "#"
		}
		line += " " + word
	}
	if line != "#" {
		w.line(indent, "%s", line)
	}
}

func (w *writer) section(key, comment string) {
	w.WriteByte('\n')
	w.comment(0, comment)
	w.line(0, "%s:", key)
}

// value writes key: value, unless the value is empty or the repository's root.
func (w *writer) value(indent int, key, value string) {
	if value != "" && (key != "dir" || value != ".") {
		w.line(indent, "%s: %s", scalar(key), scalar(value))
	}
}

func (w *writer) list(indent int, key string, items []string) {
	if len(items) == 0 {
		return
	}
	w.line(indent, "%s:", key)
	for _, item := range items {
		w.comment(indent+1, w.comments[line{key, item}])
		w.line(indent+1, "- %s", scalar(item))
	}
}

func (w *writer) variables(indent int, section string, variables map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		w.comment(indent, w.comments[line{section, name}])
		w.line(indent, "%s: %s", scalar(name), scalar(variables[name]))
	}
}

func (w *writer) commands(indent int, commands []command) {
	for _, c := range commands {
		w.comment(indent, c.why)
		lines := strings.Split(c.run, "\n")
		if len(lines) == 1 || slices.ContainsFunc(lines, func(line string) bool { return printable(line) != line }) {
			w.line(indent, "- %s", scalar(c.run))
			continue
		}
		w.line(indent, "- |")
		for _, line := range lines {
			w.line(indent+1, "%s", line)
		}
	}
}

func (d *draft) render() []byte {
	w := writer{comments: d.comments}
	w.comment(0, "The environment in which Certus runs both sides of a pull request. certus init drafted it; edit it freely, and check it with certus lint.")
	for _, note := range d.notes {
		w.line(0, "#")
		w.comment(0, "Check: "+note)
	}
	w.line(0, "version: 1")
	w.section("image", d.imageWhy)
	if d.oci != "" {
		w.value(1, "oci", d.oci)
	} else {
		w.value(1, "debian", d.release)
	}
	w.list(1, "packages", slices.Sorted(slices.Values(d.packages)))
	if d.memory+d.disk != "" {
		w.section("resources", "For each twin.")
		w.value(1, "memory", d.memory)
		w.value(1, "disk", d.disk)
	}
	if len(d.setup) > 0 {
		w.section("setup", "Runs once, with only its inputs present, and again when one of them changes.")
		w.list(1, "inputs", d.inputs)
		w.line(1, "run:")
		w.commands(2, d.setup)
	}
	if len(d.build) > 0 {
		w.section("build", "Runs in each twin, with the whole checkout.")
		w.commands(1, d.build)
	}
	d.renderApplication(&w)
	if len(d.suites) > 0 {
		w.section("tests", "The tests that a pull request adds or edits are its claim, and the others guard it.")
	}
	for i, suite := range d.suites {
		w.comment(1, d.comments[suiteLine(i, "")])
		w.line(1, "- runner: %s", suite.Runner)
		w.value(2, "dir", suite.Dir)
		w.value(2, "run", suite.Run)
		w.value(2, "report", suite.Report)
		w.list(2, "match", suite.Match)
		if len(suite.Env) > 0 {
			w.line(2, "env:")
			w.variables(3, suiteLine(i, "").section, suite.Env)
		}
	}
	return []byte(w.String())
}

func (d *draft) renderApplication(w *writer) {
	if len(d.datastores) > 0 {
		w.section("datastores", "Each twin has its own copy. Add seed: FILE to start one with data.")
	}
	for _, db := range d.datastores {
		w.comment(1, d.comments[line{"datastores", db.name}])
		w.line(1, "%s:", db.name)
		w.value(2, "kind", string(db.kind))
		w.value(2, "image", db.image)
		w.value(2, "path", db.path)
		w.list(2, "extensions", db.extensions)
		w.value(2, "seed", db.seed)
		if run := db.createAccounts(); run != "" && db.seed == "" {
			w.comment(2, "The project's own settings may name these.")
			w.line(2, "seed:")
			w.value(3, "run", run)
		}
	}
	if len(d.env) > 0 {
		w.section("env", "For services and tests alike. Real credentials belong under secrets.")
		w.variables(1, "env", d.env)
	}
	if len(d.services) > 0 {
		w.section("services", "These are guesses, so they are optional: if one starts on neither twin, the tests still run. "+
			"A health endpoint, as in ready: {http: /health}, is a surer signal than an open port.")
	}
	first := ""
	for _, s := range d.services {
		w.comment(1, d.comments[line{"services", s.name}])
		w.line(1, "%s:", s.name)
		w.value(2, "run", s.run)
		w.value(2, "dir", s.dir)
		w.line(2, "optional: true")
		if first != "" {
			w.line(2, "depends_on: [%s]", first)
		}
		env := maps.Clone(d.serviceEnv)
		if s.port != 0 {
			env["PORT"] = strconv.Itoa(s.port)
		}
		if len(env) > 0 {
			w.line(2, "env:")
			w.variables(3, "service env", env)
		}
		if s.port == 0 {
			w.line(2, "ready: {exits: true, timeout: 5m}")
			first = s.name
			continue
		}
		w.line(2, "port: %d", s.port)
		w.line(2, "ready: {port: %d, timeout: 2m}", s.port)
	}
}

var (
	plainScalar = regexp.MustCompile(`^[\w./$][ -~]*$`)
	globSyntax  = regexp.MustCompile(`[*?\[\]{}\\!]`)
)

func scalar(s string) string {
	if plainScalar.MatchString(s) && !strings.Contains(s+" ", ": ") && !strings.Contains(s, " #") &&
		!strings.HasSuffix(s, " ") && !strings.EqualFold(s, "null") {
		return s
	}
	return strconv.Quote(s)
}

func inDir(dir, run string) string {
	if dir == "." {
		return run
	}
	return "cd " + shell.Word("./"+dir) + " && " + run
}

func globLiteral(name string) string { return globSyntax.ReplaceAllString(name, `\$0`) }

// printable keeps a repository's text on one line of a comment or a terminal.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if !strconv.IsPrint(r) {
			return ' '
		}
		return r
	}, s)
}
