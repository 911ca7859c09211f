package config

import (
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

// MatchesAny reports whether a name matches one of some globs, which have been checked.
func MatchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
}
