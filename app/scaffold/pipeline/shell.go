package pipeline

import (
	"maps"
	"path"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Workspace is where the checkout is, in a twin and so in the values that are read.
const Workspace = "/work"

// shell is the state of one script as it is followed.
type shell struct {
	dir string
	// env is exported, and locals are not.
	env    map[string]Value
	locals map[string][]string
	// lasting takes what a step of a workflow sets for the later ones.
	lasting   map[string]Value
	depth     int
	inPackage bool
	// at is the place of the script's first line. With fixed, it is that of all its lines.
	at    Place
	fixed bool
}

func (s *shell) fork() *shell {
	child := *s
	child.env, child.locals = maps.Clone(s.env), maps.Clone(s.locals)
	return &child
}

func (s *shell) place(node syntax.Node) Place {
	if s.at.Line == 0 || s.fixed {
		return s.at
	}
	return Place{s.at.File, s.at.Line + int(node.Pos().Line()) - 1}
}

// run follows a script whose first line is at a place. One that does not parse has no commands.
func (r *reader) run(s *shell, script string, at Place) []Command {
	// The parser recurses, so its input is bounded.
	if len(script) > 4*maxText || s.depth > maxDepth || !r.spend(1+len(script)/100) {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	if s.at = at; s.locals == nil {
		s.locals = map[string][]string{}
	}
	return r.statements(s, file.Stmts)
}

func (r *reader) statements(s *shell, list []*syntax.Stmt) (commands []Command) {
	for _, statement := range list {
		commands = append(commands, r.statement(s, statement)...)
	}
	return commands
}

// statement takes every command to succeed, and passes over loops and functions.
func (r *reader) statement(s *shell, statement *syntax.Stmt) []Command {
	if !r.spend(1+len(s.env)/16+len(s.locals)/16) || statement.Background {
		return nil
	}
	switch c := statement.Cmd.(type) {
	case *syntax.CallExpr:
		return r.call(s, c, statement.Redirs)
	case *syntax.BinaryCmd:
		first := r.statement(s, c.X)
		if c.Op == syntax.OrStmt {
			return first
		}
		both := append(first, r.statement(s, c.Y)...)
		for i := range both {
			both[i].Redirected = both[i].Redirected || c.Op != syntax.AndStmt
		}
		return both
	case *syntax.Block:
		return r.statements(s, c.Stmts)
	case *syntax.Subshell:
		return r.statements(s.fork(), c.Stmts)
	case *syntax.TimeClause:
		if c.Stmt != nil {
			return r.statement(s, c.Stmt)
		}
	case *syntax.IfClause:
		var commands []Command
		for branch := c; branch != nil; branch = branch.Else {
			commands = append(commands, r.statements(s.fork(), branch.Then)...)
		}
		return commands
	case *syntax.DeclClause:
		for _, a := range c.Args {
			s.assign(a, c.Variant.Value == "export")
		}
	}
	return nil
}

func (s *shell) assign(a *syntax.Assign, export bool) {
	if a.Name == nil {
		return
	}
	name := a.Name.Value
	values, _ := s.lookup(name)
	switch {
	case a.Array != nil:
		if !a.Append {
			values = nil
		}
		for _, element := range a.Array.Elems {
			values = append(values[:len(values):len(values)], s.word(element.Value))
		}
	case a.Append:
		values = []string{bounded(strings.Join(values, " ") + s.word(a.Value))}
	case !a.Naked:
		values = []string{s.word(a.Value)}
	}
	if _, exported := s.env[name]; export || exported {
		s.env[name] = Value{bounded(strings.Join(values, " ")), s.place(a)}
		delete(s.locals, name)
	} else {
		s.locals[name] = values
	}
}

func (s *shell) lookup(name string) (values []string, set bool) {
	if values, set = s.locals[name]; set {
		return values, true
	}
	if value, set := s.env[name]; set {
		return []string{value.Text}, true
	}
	switch name {
	case "PWD":
		return []string{path.Join(Workspace, s.dir)}, true
	case "GITHUB_WORKSPACE", "CI_PROJECT_DIR", "TRAVIS_BUILD_DIR":
		return []string{Workspace}, true
	}
	return nil, false
}

func bounded(text string) string {
	if len(text) > maxText {
		return unknown
	}
	return text
}

func (s *shell) word(w *syntax.Word) string {
	if w == nil {
		return ""
	}
	return s.join(w.Parts, escapeOutside)
}

var (
	escapeOutside = regexp.MustCompile(`\\(.)`)
	escapeInside  = regexp.MustCompile("\\\\([$`\"\\\\])")
)

func (s *shell) join(parts []syntax.WordPart, escape *regexp.Regexp) (text string) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text += escape.ReplaceAllString(part.Value, "$1")
		case *syntax.SglQuoted:
			text += part.Value
		case *syntax.DblQuoted:
			text += s.join(part.Parts, escapeInside)
		case *syntax.ParamExp:
			text += strings.Join(s.parameter(part), " ")
		default:
			text += unknown
		}
		text = bounded(text)
	}
	return text
}

// parameter knows $NAME, ${NAME[@]} and ${NAME:-DEFAULT}.
func (s *shell) parameter(p *syntax.ParamExp) []string {
	if p.Param == nil || p.Length || p.Excl || p.Slice != nil || p.Repl != nil {
		return []string{unknown}
	}
	values, set := s.lookup(p.Param.Value)
	hasDefault := p.Exp != nil && (p.Exp.Op == syntax.DefaultUnset || p.Exp.Op == syntax.DefaultUnsetOrNull)
	switch {
	case hasDefault && !set:
		return []string{s.word(p.Exp.Word)}
	case !set, p.Exp != nil && !hasDefault:
		return []string{unknown}
	}
	return values
}

// fields splits a word that is only a variable, as the shell does.
func (s *shell) fields(w *syntax.Word) []string {
	if len(w.Parts) == 1 {
		if _, bare := w.Parts[0].(*syntax.ParamExp); bare {
			return strings.Fields(s.word(w))
		}
		if quoted, ok := w.Parts[0].(*syntax.DblQuoted); ok && len(quoted.Parts) == 1 {
			if p, ok := quoted.Parts[0].(*syntax.ParamExp); ok {
				return s.parameter(p)
			}
		}
	}
	return []string{s.word(w)}
}

// maxWords bounds one command.
const maxWords = 500

func (r *reader) call(s *shell, call *syntax.CallExpr, redirects []*syntax.Redirect) []Command {
	var words []string
	for _, w := range call.Args {
		if words = append(words, s.fields(w)...); len(words) > maxWords {
			return nil
		}
	}
	if len(words) == 0 {
		for _, a := range call.Assigns {
			s.assign(a, false)
		}
		return nil
	}
	r.spend(len(strings.Join(words, "")) / 100)
	own := s.fork()
	for _, a := range call.Assigns {
		own.assign(a, true)
	}
	c := Command{Words: words, Dir: s.dir, Env: own.env, At: s.place(call), InPackage: s.inPackage}
	for _, redirect := range redirects {
		if isVariable(redirect.Word, "GITHUB_ENV") && words[0] == "echo" && s.lasting != nil {
			if name, value, ok := strings.Cut(strings.Join(words[1:], " "), "="); ok {
				s.lasting[name] = Value{value, c.At}
			}
		}
		c.Redirected = c.Redirected || redirect.Op != syntax.DplOut && s.word(redirect.Word) != "/dev/null"
	}
	if words[0] == "cd" || words[0] == "pushd" {
		// A script that finds its own folder is nearly always going to the root, where CI started it.
		if len(words) > 1 && Known(words[1]) {
			s.dir = within(s.dir, words[1])
		}
		return nil
	}
	unwrap(&c)
	r.follow(&c, s)
	return []Command{c}
}

func isVariable(w *syntax.Word, name string) (found bool) {
	syntax.Walk(w, func(node syntax.Node) bool {
		p, ok := node.(*syntax.ParamExp)
		found = found || ok && p.Param != nil && p.Param.Value == name
		return !found
	})
	return found
}

// within resolves a path that is used in dir. One that leaves the repository is not Known.
func within(dir, name string) string {
	if !path.IsAbs(name) {
		name = path.Join(Workspace, dir, name)
	}
	if inner, ok := strings.CutPrefix(path.Clean(name)+"/", Workspace+"/"); ok {
		return path.Clean(inner)
	}
	return unknown
}
