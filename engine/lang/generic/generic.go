// Package generic is every language that has no parser here. Each line is a
// statement, JUnit XML reports its tests, and LCOV or Cobertura its coverage.
package generic

import (
	"context"
	"maps"
	"regexp"

	"certus/engine/lang"
	"certus/engine/lang/outline"
	"certus/engine/lang/probe"
)

var traits = lang.Traits{Comments: comments(), Script: regexp.MustCompile(`^(#!|<\?php)`)}

func comments() map[string]outline.Comments {
	all := outline.Slashes.For("c h cc cpp cxx hh hpp hxx m mm cu java kt kts scala sc groovy cs rs swift dart php phtml zig d v sol vue svelte astro hx vala gleam res")
	for mark, extensions := range map[string]string{
		"//": "fs fsx",
		"#":  "rb rake ru sh bash zsh ksh fish pl pm r jl ex exs cr nim ps1 psm1 tcl awk pyx pxd coffee raku gd",
		"--": "lua hs elm purs adb ads",
		";":  "clj cljs cljc lisp el scm rkt",
		"%":  "erl hrl",
		"":   "ml mli pas vb f f90 f95 cob s asm bat cmd wat ipynb pth",
	} {
		maps.Copy(all, outline.Comments{Line: mark}.For(extensions))
	}
	return all
}

// Language is any other.
type Language struct{}

func (Language) Traits() lang.Traits                                         { return traits }
func (Language) Runners() []lang.Runner                                      { return []lang.Runner{JUnit{}} }
func (Language) Statements(context.Context, string, []byte) *outline.Outline { return nil }
func (Language) Probe(*probe.Builder, []probe.Source)                        {}
