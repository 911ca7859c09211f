package python

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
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
	root := syntax.Parse(ctx, grammar.Language(), source.Text)
	for _, n := range root.Parts() {
		if class := cmp.Or(n.In("definition"), n); class.Kind == "class_definition" {
			functions = append(functions, methodsOf(root, class)...)
		} else if isPublic(n) {
			functions = append(functions, functionOf(n))
		}
	}
	return functions
}

func isPublic(def *syntax.Node) bool {
	return def.Kind == "function_definition" && !def.Broken && def.Child("async") == nil && !strings.HasPrefix(def.In("name").Source(), "_")
}

func functionOf(def *syntax.Node) call.Function {
	f := call.Function{Name: def.In("name").Source(), Start: def.Start, End: def.End()}
	for _, match := range doctest.FindAllStringSubmatch(def.Text, -1) {
		if strings.HasPrefix(match[1], f.Name+"(") && parses(match[1]) {
			f.Calls = append(f.Calls, match[1])
		}
	}
	if len(f.Calls) == 0 {
		f.CallWith(required(def.In("parameters")))
	}
	return f
}

func methodsOf(root, class *syntax.Node) (methods []call.Function) {
	owner := class.In("name").Source()
	makers := []string{owner}
	for _, def := range root.Parts() {
		if isPublic(def) && strings.Contains(def.Text, "return "+owner+"(") {
			makers = append(makers, def.In("name").Text)
		}
	}
	for _, n := range class.In("body").Parts() {
		def := cmp.Or(n.In("definition"), n)
		f := call.Function{Name: def.In("name").Source(), Owner: owner, From: makers, Start: n.Start, End: n.End()}
		switch {
		case !isPublic(def):
			continue
		case def == n:
			f.CallWith(required(def.In("parameters")))
		case strings.HasSuffix(n.Child("decorator").Source(), "property"):
			f.Calls = []string{call.Object + "." + f.Name}
		default:
			continue
		}
		methods = append(methods, f)
	}
	return methods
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
		if named = named || strings.HasPrefix(p.Text, "*"); strings.ContainsAny(p.Text[:1], "*/") || p.In("value") != nil || p.Text == "self" {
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

// Extend implements lang.Caller. Each call is in an assertion that cannot fail, so that a property is read too.
func (Language) Extend(ctx context.Context, in call.Setting, _, test string, functions []call.Function) []byte {
	text, _ := in.Head.Read(test)
	root := syntax.Parse(ctx, grammar.Language(), text)
	if root == nil || root.Broken {
		return text
	}
	var edits []lang.Edit
	for _, n := range find(root, "assignment") {
		edit := lang.Edit{Start: n.End(), End: n.End()}
		for _, f := range functions {
			if n.In("left").Kind == "identifier" && n.In("right") != nil && slices.Contains(f.From, calleeOf(n.In("right"))) {
				for _, made := range f.On(n.In("left").Text) {
					edit.Text += "; assert " + made + " or True"
				}
			}
		}
		if edit.Text != "" && len(edits) < call.MaxObjects {
			edits = append(edits, edit)
		}
	}
	return lang.Apply(text, edits)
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
