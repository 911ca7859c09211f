package config

import (
	"errors"
	"maps"
	"path"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Checks that more than one file format needs.

var (
	namePattern     = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]{0,62}$`)
	variablePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	tokenPattern    = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")
)

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// checkName covers names that end up in paths, file names and host names.
func checkName(at place, name string) {
	if !namePattern.MatchString(name) {
		at.errorf("the name %s must be at most 63 letters, digits, _ and -, and not start with -", quote(name))
	}
}

func checkVariable(at place, name, value string) {
	if !variablePattern.MatchString(name) {
		at.errorf("a variable's name must be letters, digits and _, and not start with a digit")
	}
	if strings.ContainsRune(value, 0) {
		at.errorf("a variable cannot hold a NUL character")
	}
}

func checkVariables(at place, variables map[string]string) {
	for _, name := range sortedKeys(variables) {
		checkVariable(at.key(name), name, variables[name])
	}
}

func checkHeaders(at place, headers map[string]string) {
	for _, name := range sortedKeys(headers) {
		if !tokenPattern.MatchString(name) {
			at.key(name).errorf("this is not a valid header name")
		}
		if strings.ContainsAny(headers[name], "\r\n\x00") {
			at.key(name).errorf("a header's value must be one line")
		}
	}
}

// cleanMethod returns an HTTP method in capitals.
func cleanMethod(at place, method string) string {
	if method != "" && !tokenPattern.MatchString(method) {
		at.errorf("%s is not an HTTP method", quote(method))
	}
	return strings.ToUpper(method)
}

func checkURLPath(at place, urlPath string) {
	if !strings.HasPrefix(urlPath, "/") || strings.ContainsAny(urlPath, "\r\n\x00") {
		at.errorf("expected a path that starts with /, not %s", quote(urlPath))
	}
}

// cleanPath returns a path of the repository in its shortest form.
func cleanPath(at place, name string) string {
	if name == "" {
		return ""
	}
	clean := path.Clean(name)
	if path.IsAbs(clean) || clean == ".." || strings.HasPrefix(clean, "../") || strings.ContainsRune(clean, 0) {
		at.errorf("%s must be a relative path inside the repository", quote(name))
	}
	return clean
}

// cleanDir is cleanPath with the repository's root spelt "".
func cleanDir(at place, name string) string {
	if clean := cleanPath(at, name); clean != "." {
		return clean
	}
	return ""
}

// Globs are bounded because matching backtracks over alternatives and stars.
const (
	maxGlobBraces = 4
	maxGlobStars  = 12
)

func checkGlob(at place, glob string) {
	switch {
	case glob == "" || !doublestar.ValidatePattern(glob):
		at.refuse("%s is not a valid glob", quote(glob))
	case strings.HasPrefix(glob, "!"):
		at.refuse("globs cannot be negated, as %s is", quote(glob))
	case strings.Count(glob, "{") > maxGlobBraces || strings.Count(glob, "*") > maxGlobStars:
		at.refuse("a glob may have at most %d {…} groups and %d stars", maxGlobBraces, maxGlobStars)
	}
}

// cleanGlobs checks patterns over the repository's paths, and rewrites ./a as
// a and docs/ as docs/**, which would otherwise match nothing.
func cleanGlobs(at place, globs []string) {
	for i, glob := range globs {
		checkGlob(at.index(i), glob)
		if strings.HasSuffix(glob, "/") {
			glob += "**"
		}
		globs[i] = cleanPath(at.index(i), glob)
	}
}

// MaxPattern is the longest regular expression, in bytes.
const MaxPattern = 4096

// checkRegexp returns the parsed pattern, or nil. It does not compile it, which
// would expand every counted repetition.
func checkRegexp(at place, pattern string) *syntax.Regexp {
	if len(pattern) > MaxPattern {
		at.refuse("the regular expression is longer than the limit of %d bytes", MaxPattern)
		return nil
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		at.refuse("invalid regular expression (RE2): %s at %s", bad.Code, quote(bad.Expr))
	}
	return parsed
}

func checkCount(at place, count, most int) bool {
	if count > most {
		at.refuse("has %d entries, and the limit is %d", count, most)
	}
	return count <= most
}
