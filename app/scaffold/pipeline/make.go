package pipeline

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// makefile is the plain variables and rules of a Makefile. Where it has conditions, the first definition stands.
type makefile struct {
	variables map[string]Value
	exported  []string
	rules     map[string]*rule
	first     string
}

type rule struct {
	needs  string
	recipe []Value
}

var (
	makeVariable  = regexp.MustCompile(`^\s*(export\s+)?([\w.-]+)\s*([:?+!]*)=\s*([^#]*)`)
	makeRule      = regexp.MustCompile(`^([^\s:#=][^:#=]*)::?([^#=;]*)(?:$|[#;])`)
	makeReference = regexp.MustCompile(`\$(?:\$|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|\{[^{}]*\}|.)`)
)

func parseMakefile(file, text string) *makefile {
	m := &makefile{variables: map[string]Value{"MAKE": {Text: "make"}, "CURDIR": {Text: "$$PWD"}}, rules: map[string]*rule{}}
	var current *rule
	var pending strings.Builder
	at, conditions := Place{file, 1}, 0
	for i, line := range strings.Split(text, "\n") {
		if start, continues := strings.CutSuffix(line, `\`); continues {
			pending.WriteString(start + " ")
			continue
		}
		line = pending.String() + line
		variable, targets := makeVariable.FindStringSubmatch(line), makeRule.FindStringSubmatch(line)
		switch {
		case strings.HasPrefix(line, "\t") && current != nil:
			current.recipe = append(current.recipe, Value{strings.TrimLeft(line, "\t @+-"), at})
		case variable != nil:
			m.define(variable, at, conditions > 0)
			current = nil
		case strings.HasPrefix(line, "if") && targets == nil:
			conditions++
		case strings.HasPrefix(line, "endif"):
			conditions--
		case targets != nil:
			current = &rule{needs: targets[2]}
			for target := range strings.FieldsSeq(targets[1]) {
				if old := m.rules[target]; old == nil || len(old.recipe) == 0 {
					m.rules[target] = current
				}
				if m.first == "" && !strings.HasPrefix(target, ".") {
					m.first = target
				}
			}
		}
		pending.Reset()
		at.Line = i + 2
	}
	return m
}

func (m *makefile) define(match []string, at Place, conditional bool) {
	name, operator, value := match[2], match[3], strings.TrimSpace(match[4])
	old, defined := m.variables[name]
	switch {
	case defined && (conditional || operator == "?"):
		return
	case operator == "+":
		value = bounded(strings.TrimSpace(old.Text + " " + value))
	case operator == "!":
		value = unknown
	}
	if m.variables[name] = (Value{value, at}); match[1] != "" {
		m.exported = append(m.exported, name)
	}
}

// expand fills in variables. What a function such as $(shell …) gives is not known.
func (r *reader) expand(text string, variables map[string]Value, s *shell, depth int) string {
	return bounded(makeReference.ReplaceAllStringFunc(text, func(reference string) string {
		name := strings.Trim(reference[1:], "(){}")
		value, defined := variables[name]
		switch {
		case name == "$":
			return "$"
		case depth > maxDepth, !r.spend(1 + len(value.Text)/100), strings.ContainsAny(name, " :@<^*$"):
			return unknown
		case defined:
			return r.expand(value.Text, variables, s, depth+1)
		}
		return s.env[name].Text
	}))
}

// make returns the commands of the targets, each after those of what it needs.
func (r *reader) make(s *shell, args []string) (commands []Command) {
	var targets []string
	names, given := []string{"GNUmakefile", "makefile", "Makefile"}, map[string]Value{}
	for i := 0; i < len(args); i++ {
		switch match := assignment.FindStringSubmatch(args[i]); {
		case match != nil:
			given[match[1]] = Value{Text: match[2]}
		case args[i] == "-C" && i+1 < len(args):
			s.dir, i = within(s.dir, args[i+1]), i+1
		case args[i] == "-f" && i+1 < len(args):
			names, i = args[i+1:i+2], i+1
		case !strings.HasPrefix(args[i], "-"):
			targets = append(targets, args[i])
		}
	}
	file := r.firstIn(s.dir, names...)
	if r.makefiles[file] == nil {
		r.makefiles[file] = parseMakefile(file, r.text(file))
	}
	m := r.makefiles[file]
	if !r.spend(len(m.variables) / 16) {
		return nil
	}
	variables := maps.Clone(m.variables)
	maps.Copy(variables, given)
	for _, name := range m.exported {
		s.env[name] = Value{r.expand(variables[name].Text, variables, s, 0), m.variables[name].At}
	}
	if len(targets) == 0 {
		targets = []string{m.first}
	}
	var made []*rule
	var build func(target string)
	build = func(target string) {
		rule := m.rules[target]
		if rule == nil || len(made) > maxWords || slices.Contains(made, rule) {
			return
		}
		made = append(made, rule)
		for needed := range strings.FieldsSeq(r.expand(rule.needs, variables, s, 0)) {
			build(needed)
		}
		for _, line := range rule.recipe {
			if r.spend(1 + len(s.env)/16) {
				commands = append(commands, r.run(s.fork(), r.expand(line.Text, variables, s, 0), line.At)...)
			}
		}
	}
	for _, target := range targets {
		build(target)
	}
	return commands
}
