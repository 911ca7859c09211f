package scaffold

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// requirement is one Python dependency, as PEP 508 writes it.
type requirement struct {
	name, versions, marker string
	extras                 []string
	// spec is what to hand to pip, and is empty when a requirements file has it.
	spec string
}

var (
	requirementLine = regexp.MustCompile(`^([A-Za-z0-9][\w.-]*)\s*(?:\[([^\]]*)\])?\s*((?:[(<>=!~@][^;]*)?)(?:;(.*))?$`)
	separators      = regexp.MustCompile(`[-_.]+`)
	comparison      = regexp.MustCompile(`(\w+)\s*([<>=!~]+)\s*["']([^"']*)["']`)
	// devTool matches what a development group holds that no test needs, and
	// the plugins that would reorder tests or only decorate their output.
	devTool = regexp.MustCompile(`^(bandit|black|build|bump.*|codecov|coveralls|django-debug-toolbar|django-stubs|djade|djhtml|djlint|flake8.*|flit.*|furo|git-changelog|hatch|ipdb|ipython|isort|` +
		`mkdocs.*|mypy|myst-parser|nox|pip|pip-tools|pre-commit.*|pycodestyle|pydocstyle|pyflakes|pylint.*|pyright|pytest-(randomly|sugar)|` +
		`ruff|.*sphinx.*|tbump|towncrier|tox.*|twine|types-.*|uv|vermin|zest-releaser)$`)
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
			list = append(list, requirement{
				name: normalise(match[1]), versions: strings.Trim(match[3], "() "), marker: match[4], spec: line,
				extras: strings.Fields(strings.ReplaceAll(match[2], ",", " ")),
			})
		}
	}
	return list
}

// appliesTo evaluates the marker for CPython of a version on Linux.
func (r requirement) appliesTo(python string) bool {
	facts := map[string]string{
		"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix",
		"implementation_name": "cpython", "platform_python_implementation": "CPython",
	}
	return slices.ContainsFunc(strings.Split(r.marker, " or "), func(alternative string) bool {
		return !slices.ContainsFunc(comparison.FindAllStringSubmatch(alternative, -1), func(m []string) bool {
			if fact, known := facts[m[1]]; known {
				return (fact == m[3]) != (m[2] == "==")
			}
			return strings.HasPrefix(m[1], "python_") && !allows(m[2]+m[3], python)
		})
	})
}

// suits reports whether Debian's version will likely do. A pin is seldom met
// exactly, so the same major version counts.
func (r requirement) suits(version string) bool {
	if strings.HasPrefix(r.versions, "==") {
		major := leading(versionNumber.FindString(r.versions), 1)
		const calendarVersion = len("2020")
		return len(major) == calendarVersion || major == leading(version, 1)
	}
	return allows(r.versions, version)
}

// majorGap is how far a version is from the first that the requirement names. It
// stops at two, since some libraries raise their major version every year.
func (r requirement) majorGap(version string) int {
	wanted, _ := strconv.Atoi(leading(versionNumber.FindString(r.versions), 1))
	has, _ := strconv.Atoi(leading(version, 1))
	return min(2, max(wanted-has, has-wanted))
}
