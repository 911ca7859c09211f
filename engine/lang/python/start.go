package python

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"

	grammar "github.com/tree-sitter/tree-sitter-python/bindings/go"

	"certus/engine/lang"
	"certus/engine/lang/call"
	"certus/engine/lang/probe"
	"certus/engine/lang/syntax"
)

// Functions implements lang.Caller. One that is decorated is most likely called by a framework, and left out.
func (Language) Functions(ctx context.Context, source probe.Source) (functions []call.Function) {
	for _, def := range syntax.Parse(ctx, grammar.Language(), source.Text).Parts() {
		name := def.In("name").Source()
		if def.Kind != "function_definition" || def.Broken || def.Child("async") != nil || strings.HasPrefix(name, "_") {
			continue
		}
		f := call.Function{Name: name, Start: def.Start, End: def.End()}
		for _, match := range doctest.FindAllStringSubmatch(def.Text, -1) {
			if strings.HasPrefix(match[1], name+"(") && parses(match[1]) {
				f.Calls = append(f.Calls, match[1])
			}
		}
		if len(f.Calls) == 0 {
			f.CallWith(required(def.In("parameters")))
		}
		functions = append(functions, f)
	}
	return functions
}

var (
	doctest = regexp.MustCompile(`>>> (\w+\(.*\))`)
	// arguments gives a value for an annotation, less its module and its `| None`.
	arguments = map[string]string{
		"str": strconv.Quote(call.ExampleText), "bytes": "b" + strconv.Quote(call.ExampleText), "int": "3", "float": "1.5", "bool": "True",
		"[str]": `["b", "a"]`, "[int]": "[3, 1, 2]", "[float]": "[1.5, 2.0]",
	}
	adornment = regexp.MustCompile(`\w+\.| \| .*|\b([lL]ist|Sequence|Iterable|Collection)\b`)
)

func required(parameters *syntax.Node) (all []call.Argument) {
	named := false
	for _, p := range parameters.Parts() {
		if named = named || strings.HasPrefix(p.Text, "*"); strings.ContainsAny(p.Text[:1], "*/") || p.In("value") != nil {
			continue
		}
		a := call.Argument{Value: arguments[adornment.ReplaceAllString(p.In("type").Source(), "")]}
		if named {
			a.Before = cmp.Or(p.Child("identifier"), p).Text + "="
		}
		all = append(all, a)
	}
	return all
}

// Start implements lang.Caller.
func (Language) Start(in call.Setting, s call.Start) (string, []byte) {
	return s.Path, fmt.Appendf(nil, "%s\nfrom %s import %s\ndef test_certus_start():\n%s\n",
		s.Text, moduleOf(in, s.Source), strings.Join(s.Names, ", "), call.Indent(indent, s.Calls...))
}

// moduleOf names a file from the top of its package, or else from the suite's folder.
func moduleOf(in call.Setting, file string) string {
	root := path.Dir(file)
	for root != "." && in.Head.Has(root+"/__init__.py") {
		root = path.Dir(root)
	}
	if root == path.Dir(file) {
		root = in.Suite.Dir
	}
	inner, _ := lang.Within(root, strings.TrimSuffix(strings.TrimSuffix(file, ".py"), "/__init__"))
	return strings.ReplaceAll(strings.TrimPrefix(inner, "src/"), "/", ".")
}
