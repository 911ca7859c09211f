package scaffold

import (
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// The Debian releases that a draft may choose.
const (
	trixie   = "trixie"
	bookworm = "bookworm"
)

// runtimes are the versions that a Debian release ships for its whole life.
type runtimes struct{ python, node string }

func runtimesOf(release string) runtimes {
	if release == bookworm {
		return runtimes{python: "3.11.2", node: "18.20.4"}
	}
	return runtimes{python: "3.13.5", node: "20.19.2"}
}

var (
	versionNumber = regexp.MustCompile(`\d+(?:\.\d+){0,2}`)
	// PEP 440's ~=1.2 is ^1.2, and its ~=1.2.3 is ~1.2.3.
	compatibleMinor = regexp.MustCompile(`~=\s*(\d+\.\d+)\s*(,|$)`)
)

// allows reports whether version meets an npm, Poetry or PEP 440 range. What
// cannot be compared is allowed.
func allows(constraint, version string) bool {
	constraint = compatibleMinor.ReplaceAllString(constraint, "^$1$2")
	constraint = strings.NewReplacer("~=", "~", "===", "=", "==", "=").Replace(constraint)
	parsed, err := semver.NewConstraint(constraint)
	if err != nil {
		return true
	}
	v, err := semver.NewVersion(version)
	return err != nil || parsed.Check(v)
}

// leading keeps the first n numbers of a version.
func leading(version string, n int) string {
	parts := strings.Split(version, ".")
	return strings.Join(parts[:min(n, len(parts))], ".")
}
