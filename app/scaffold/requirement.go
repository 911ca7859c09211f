package scaffold

import (
	"regexp"
	"strings"
)

// requirement is one Python dependency.
type requirement struct {
	// spec is as PEP 508 writes it.
	name, spec string
	extras     []string
}

var (
	requirementLine = regexp.MustCompile(`^([A-Za-z0-9][\w.-]*)\s*(?:\[([^\]]*)\])?\s*(?:[(<>=!~@;].*)?$`)
	separators      = regexp.MustCompile(`[-_.]+`)
	// devTool matches what CI installs that no test needs, and the plugins that
	// would reorder tests or only decorate their output.
	devTool = regexp.MustCompile(`^(bandit|black|build|bump.*|codecov|coverage|coveralls|django-stubs|flake8.*|flit.*|hatch|isort|mkdocs.*|mypy|nox|` +
		`pdm|pip|pip-tools|pipenv|poetry.*|pre-commit.*|pycodestyle|pydocstyle|pyflakes|pylint.*|pyright|pytest-(randomly|sugar|github.*)|` +
		`ruff|.*sphinx.*|tox.*|twine|types-.*|uv|virtualenv|wheel)$`)
)

func normalise(name string) string { return separators.ReplaceAllString(strings.ToLower(name), "-") }

// parseRequirements reads lines that name a library, and passes over the rest.
func parseRequirements(lines ...string) []requirement {
	var list []requirement
	for _, line := range lines {
		line, _, _ = strings.Cut(line, " #")
		line, _, _ = strings.Cut(line, " --")
		line = strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(line), `\`))
		if match := requirementLine.FindStringSubmatch(line); match != nil {
			list = append(list, requirement{name: normalise(match[1]), spec: line, extras: commaList(match[2])})
		}
	}
	return list
}

func commaList(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }

func names(list []requirement) (names []string) {
	for _, r := range list {
		names = append(names, r.name)
	}
	return names
}
