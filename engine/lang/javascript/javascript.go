// Package javascript is JavaScript and TypeScript, with Node's runner, Jest, Vitest and Mocha.
package javascript

import (
	"context"
	_ "embed"
	"regexp"
	"slices"

	grammar "github.com/tree-sitter/tree-sitter-javascript/bindings/go"
	typescript "github.com/tree-sitter/tree-sitter-typescript/bindings/go"

	"certus/engine/lang"
	"certus/engine/lang/outline"
	"certus/engine/lang/syntax"
)

var (
	//go:embed guest/collector.cjs
	collector string
	//go:embed guest/reporter.cjs
	nodeReporter []byte
	//go:embed guest/probe.cjs
	nodeProbe []byte
)

// script globs the extensions.
const script = "{js,cjs,mjs,jsx,ts,cts,mts,tsx}"

var traits = lang.Traits{
	Comments:  outline.Slashes.For("js mjs cjs jsx ts mts cts tsx"),
	Script:    regexp.MustCompile(`^#!.*\bnode(js)?\b`),
	Tooling:   regexp.MustCompile(`^((eslint|prettier|stylelint|commitlint)\.config|\.(eslint|prettier|stylelint)rc)\.[cm]?[jt]s$`),
	TestNames: []string{"**/*.{test,spec,test-d,tst}." + script},
	Support:   []string{"**/{__tests__,__mocks__,__snapshots__,__fixtures__}/**", "{jest,vitest}.setup.*", "**/setupTests." + script},
	Settings:  []string{"**/{jest,vitest}.{config,workspace}.*", "**/.mocharc.*"},
	Idioms: &lang.Idioms{
		Declaration: regexp.MustCompile(`^\s*(?:await )?(?:t\.)?[xf]?(?:it|test)(?:\.(?:only|skip|concurrent|serial|failing))?\(\s*(?:"((?:[^"\\]|\\.)+)"|'((?:[^'\\]|\\.)+)'|` + "`([^`]+)`)"),
		Assertion:   regexp.MustCompile(`^(?:await )?(?:assert\b|expect\(|t\.assert\.)`),
		Skip:        regexp.MustCompile(`^\s*(?:(?:it|test|describe|suite|context)\.skip(?:\.each)?|xit|xtest|xdescribe)\(\s*["'\x60\[]|^\s*(?:it|test|describe|suite)\(.*\{\s*skip: (?:true|["'])`),
		Focus:       regexp.MustCompile(`^\s*(?:(?:it|test|describe|suite|context)\.only(?:\.each)?\(|(?:fit|fdescribe)\(\s*["'\x60])|^\s*(?:it|test|describe|suite)\(.*\{\s*only: true`),
	},
}

// Language is JavaScript, TypeScript and JSX.
type Language struct{}

func (Language) Traits() lang.Traits    { return traits }
func (Language) Runners() []lang.Runner { return []lang.Runner{node{}, jest{}, vitest{}, mocha{}} }

func isTypeScript(name string) bool {
	return slices.Contains([]string{"ts", "mts", "cts", "tsx"}, lang.Extension(name))
}

func parse(ctx context.Context, name string, text []byte) *syntax.Node {
	switch lang.Extension(name) {
	case "ts", "mts", "cts":
		return syntax.Parse(ctx, typescript.LanguageTypescript(), text)
	case "tsx":
		return syntax.Parse(ctx, typescript.LanguageTSX(), text)
	}
	return syntax.Parse(ctx, grammar.Language(), text)
}
