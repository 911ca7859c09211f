package pipeline

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	quoting "certus/config/shell"
)

// INI returns a key's value in a file such as setup.cfg, with its continuation lines.
func INI(text, section, key string) string {
	_, body, _ := strings.Cut("\n"+text, "\n["+section+"]")
	body, _, _ = strings.Cut(body, "\n[")
	if match := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(key) + `[ \t]*=(.*(?:\n[ \t#].*)*)`).FindStringSubmatch(body); match != nil {
		return match[1]
	}
	return ""
}

var (
	toxDefault = regexp.MustCompile(`\{posargs:?([^{}]*)\}`)
	toxOther   = regexp.MustCompile(`\{[^{}]*\}`)
	// toxAside matches a comment, or a line for only some environments.
	toxAside = regexp.MustCompile(`^(#|[\w!,{}.-]+: )`)
)

// tox returns what one environment installs, as calls of pip, and what it then runs.
func (r *reader) tox(s *shell, args []string) (commands []Command) {
	at := Place{File: path.Join(s.dir, "tox.ini")}
	text, environment := r.text(at.File), ""
	for _, name := range []string{"tox.toml", "pyproject.toml"} {
		if file := path.Join(s.dir, name); text == "" && r.spend(len(r.text(file))/100) {
			at.File, text = file, toxAsINI(r.text(file))
		}
	}
	if text == "" || !r.spend(len(text)/100) {
		return nil
	}
	for i, arg := range args {
		if name, ok := strings.CutPrefix(arg, "-e"); ok && name != "" {
			environment = name
		} else if ok && i+1 < len(args) {
			environment = args[i+1]
		}
	}
	lines := func(key string) (lines []string) {
		value := cmp.Or(INI(text, "testenv:"+environment, key), INI(text, "testenv", key))
		value = strings.NewReplacer("\\\n", " ", "{toxinidir}", ".", "{envpython}", "python").Replace(value)
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); line != "" && !toxAside.MatchString(line) {
				lines = append(lines, toxOther.ReplaceAllString(toxDefault.ReplaceAllString(line, "$1"), unknown))
			}
		}
		return lines
	}
	for _, line := range lines("setenv") {
		if name, value, ok := strings.Cut(line, "="); ok {
			s.env[strings.TrimSpace(name)] = Value{strings.TrimSpace(value), at}
		}
	}
	install := "pip install"
	for _, line := range lines("deps") {
		if line, _, _ = strings.Cut(line, " #"); strings.HasPrefix(line, "-") {
			install += " " + line
		} else {
			install += " " + quoting.Word(line)
		}
	}
	if extras := lines("extras"); len(extras) > 0 {
		install += " " + quoting.Word(".["+strings.Join(extras, ",")+"]")
	}
	for _, group := range lines("dependency_groups") {
		install += " --group " + quoting.Word(group)
	}
	for _, line := range append([]string{install}, lines("commands")...) {
		commands = append(commands, r.run(s, strings.TrimPrefix(line, "- "), at)...)
	}
	return commands
}
