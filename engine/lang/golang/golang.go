// Package golang is Go and `go test`.
package golang

import (
	_ "embed"
	"regexp"

	"certus/engine/lang"
	"certus/engine/lang/outline"
)

var (
	//go:embed guest/hits.go.in
	hits string
	//go:embed guest/hits_linux.go.in
	hitsOnLinux string
	//go:embed guest/toolexec.sh
	toolExec string
)

var traits = lang.Traits{
	Comments:  outline.Slashes.For("go"),
	TestNames: []string{"**/*_test.go"},
	Idioms: &lang.Idioms{
		Declaration: regexp.MustCompile(`^func (?:\([^)]*\) )?((?:Test|Fuzz)\w+)\(`),
		Assertion:   regexp.MustCompile(`^(?:assert\b|require\.[A-Z]|t\.(?:Error|Fatal))`),
		Skip:        regexp.MustCompile(`^\tt\.Skip(?:f|Now)?\(`), // in the function's own block
	},
}

// Language is Go.
type Language struct{}

func (Language) Traits() lang.Traits    { return traits }
func (Language) Runners() []lang.Runner { return []lang.Runner{goTest{}} }
