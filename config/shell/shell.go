// Package shell writes text as words of a POSIX shell's command line.
package shell

import (
	"regexp"
	"strings"
)

// Quote returns s as one word in which nothing expands.
func Quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

var plain = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Word is Quote for commands that people read: it leaves a harmless word bare.
func Word(s string) string {
	if plain.MatchString(s) {
		return s
	}
	return Quote(s)
}
