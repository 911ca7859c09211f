// Package rust is Rust and `cargo test`.
package rust

import (
	"regexp"

	"certus/engine/lang"
	"certus/engine/lang/outline"
)

var traits = lang.Traits{
	Comments:    outline.Slashes.For("rs"),
	NeedsRunner: true,
	BuildsAsOne: true,
	Idioms: &lang.Idioms{
		Declaration: regexp.MustCompile(`^\s*(?:async )?fn (\w+)\(\)(?: -> [\w:]*Result\b.*)? \{`),
		Assertion:   regexp.MustCompile(`^(?:\w+::)*(?:\w*assert\w*|panic)!`),
		Skip:        regexp.MustCompile(`^\s*#\[ignore\b`),
	},
}

// Language is Rust.
type Language struct{}

var (
	_ lang.Mingler = Language{}
	_ lang.Linker  = Language{}
)

func (Language) Traits() lang.Traits    { return traits }
func (Language) Runners() []lang.Runner { return []lang.Runner{cargo{}} }
