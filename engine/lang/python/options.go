package python

import (
	"context"
	"slices"
	"strings"

	grammar "github.com/tree-sitter/tree-sitter-python/bindings/go"

	"certus/engine/lang/call"
	"certus/engine/lang/outline"
	"certus/engine/lang/probe"
	"certus/engine/lang/syntax"
)

// option is an optional parameter of a changed function. Tests often leave it out.
type option struct {
	name  string
	value call.Value
	// position counts the parameters before it, or is past any if it must be named.
	position int
}

const namedOnly = 1 << 10

// examples gives a value for a parameter that defaults to None, by its annotation. With none, it is tried as a number.
var examples = map[string]call.Value{
	"": {Kind: call.Int, Text: "1"}, "int": {Kind: call.Int, Text: "1"}, "float": {Kind: call.Float, Text: "1.5"},
	"str": {Kind: call.String, Text: "a"}, "bool": {Kind: call.Bool, Text: "true"},
}

func optionsOf(ctx context.Context, sources []probe.Source) map[string][]option {
	options := map[string][]option{}
	for _, source := range sources {
		root := syntax.Parse(ctx, grammar.Language(), source.Text)
		if root == nil || root.Broken {
			continue
		}
		isChanged := func(def *syntax.Node) bool {
			return slices.ContainsFunc(source.Sites, func(site outline.Site) bool { return def.Start <= site.Start && site.Start < def.End() })
		}
		for _, def := range find(root, "function_definition") {
			if isChanged(def) {
				options[def.In("name").Text] = optionsIn(def.In("parameters"))
			}
		}
		for _, class := range find(root, "class_definition") {
			for _, def := range class.In("body").Parts() {
				if def.In("name").Source() == "__init__" && isChanged(def) {
					options[class.In("name").Text] = optionsIn(def.In("parameters"))
				}
			}
		}
	}
	return options
}

func optionsIn(parameters *syntax.Node) (options []option) {
	position := 0
	for _, p := range parameters.Parts() {
		switch {
		case p.Text == "self", p.Text == "cls":
			continue
		case p.Text == "/":
			options = nil
			continue
		case strings.HasPrefix(p.Text, "*"):
			position = namedOnly
		case p.In("value") != nil && !strings.HasPrefix(p.Text, "_"):
			value, ok := literal(p.In("value"))
			if ok && value.Kind == call.Null {
				value, ok = examples[strings.NewReplacer("Optional[", "", "]", "", " | None", "").Replace(p.In("type").Source())]
			}
			if ok {
				options = append(options, option{p.In("name").Text, value, position})
			}
		}
		position++
	}
	return options
}

// calleeOf returns the last name of what a call calls.
func calleeOf(made *syntax.Node) string {
	callee := made.In("function").Source()
	return callee[strings.LastIndexByte(callee, '.')+1:]
}

// optionsFor returns each argument that could be added to a call of a changed function within n.
func (s *script) optionsFor(n *syntax.Node) (extras []call.Literal) {
	for _, made := range find(n, "call") {
		arguments := made.In("arguments")
		if arguments.Kind != "argument_list" {
			continue
		}
		given, end, comma := arguments.Parts(), arguments.Start+1, ""
		if len(given) > 0 {
			end, comma = given[len(given)-1].End(), ", "
		}
		positional := slices.DeleteFunc(slices.Clone(given), func(a *syntax.Node) bool { return a.Kind == "keyword_argument" })
		for _, o := range s.options[calleeOf(made)] {
			if o.position >= len(positional) && !slices.ContainsFunc(given, func(a *syntax.Node) bool { return a.In("name").Source() == o.name }) {
				extras = append(extras, call.Literal{Start: end, End: end, Before: comma + o.name + "=", Value: o.value})
			}
		}
	}
	return extras
}
