package suite

import (
	"slices"
	"strings"

	"certus/config"
	"certus/config/shell"
)

// Needs returns the Debian packages that the environment's suites need, and
// shell commands to run once in the world, after setup. The commands only fill
// caches with what no checkout changes, and never fail.
func Needs(env *config.Env) (packages, warm []string) {
	for _, s := range env.Tests {
		pkg := traits(s).Package
		hasRival := slices.ContainsFunc(traits(s).Rivals, func(rival string) bool { return slices.Contains(env.Image.Packages, rival) })
		for name := range strings.FieldsSeq(pkg) {
			if env.Image.Debian != "" && !hasRival && !slices.Contains(packages, name) {
				packages = append(packages, name)
			}
		}
		command := `(root=$PWD && suite=$root/` + shell.Quote(s.Dir) + ` && trial=$(mktemp -d) && trap 'rm -rf "$trial"' EXIT && cd "$trial" && ` + traits(s).Warm + ") >/dev/null 2>&1 || true"
		if pkg != "" && !slices.Contains(warm, command) {
			warm = append(warm, command)
		}
	}
	return packages, warm
}
