package javascript

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"certus/engine/lang"
	"certus/engine/lang/call"
	"certus/engine/lang/probe"
	"certus/engine/lang/syntax"
)

// Functions implements lang.Caller.
func (Language) Functions(ctx context.Context, source probe.Source) (functions []call.Function) {
	root := parse(ctx, source.Path, source.Text)
	var assigned []string
	for _, n := range root.Parts() {
		if exports := n.Child("assignment_expression"); exports != nil && exports.In("left").Source() == "module.exports" {
			for _, name := range exports.In("right").Parts() {
				assigned = append(assigned, name.Text)
			}
		}
	}
	for _, n := range root.Parts() {
		declared := cmp.Or(n.In("declaration"), n)
		declared = cmp.Or(declared.Child("variable_declarator"), declared)
		name, function := declared.In("name").Source(), cmp.Or(declared.In("value"), declared)
		isExported := n.Kind == "export_statement" && n.Child("default") == nil || slices.Contains(assigned, name)
		if function.Kind == "class_declaration" && !n.Broken {
			functions = append(functions, methodsOf(function)...)
		} else if isExported && isFunction(function) && !n.Broken && name != "" && name[0] != '_' {
			f := call.Function{Name: name, Start: n.Start, End: n.End()}
			f.CallWith(required(function))
			functions = append(functions, f)
		}
	}
	return functions
}

var unplainMethod = regexp.MustCompile(`^(?:[_#*]|(?:static|private|protected|async|get|set|constructor)\b)`)

func methodsOf(class *syntax.Node) (methods []call.Function) {
	owner := class.In("name").Source()
	for _, n := range class.In("body").Parts() {
		if n.Kind == "method_definition" && n.In("name").Kind == "property_identifier" && !unplainMethod.MatchString(n.Text) {
			f := call.Function{Name: n.In("name").Text, Owner: owner, From: []string{owner}, Start: n.Start, End: n.End()}
			f.CallWith(required(n))
			methods = append(methods, f)
		}
	}
	return methods
}

// arguments gives a value for a type, or for the first of a union's.
var arguments = map[string]string{
	"string": strconv.Quote(call.ExampleText), "number": "3", "boolean": "true", "string[]": `["b", "a"]`, "number[]": "[3, 1, 2]",
}

// required gives an argument for the first parameter, without which few calls do anything, and for others that must have one.
func required(function *syntax.Node) (all []call.Argument) {
	if function.In("parameter") != nil {
		return []call.Argument{{}}
	}
	for i, p := range function.In("parameters").Parts() {
		if i > 0 && (p.Kind == "optional_parameter" || cmp.Or(p.In("value"), p.In("right")) != nil) {
			break
		}
		first, _, _ := strings.Cut(strings.TrimLeft(p.In("type").Source(), ": "), " |")
		all = append(all, call.Argument{Value: arguments[strings.TrimPrefix(first, "readonly ")]})
	}
	return all
}

var (
	importsModules = regexp.MustCompile(`(?m)^import\b`)
	localExtension = regexp.MustCompile(`["']\.\.?/[^"'\n]*(\.[cm]?[jt]s)["']`)
)

// Start implements lang.Caller. It imports as the test file does.
func (Language) Start(_ call.Setting, s call.Start) (string, []byte) {
	module, _ := filepath.Rel(path.Dir(s.Path), s.Source) // Both are relative to the repository.
	if !strings.HasPrefix(module, "../") {
		module = "./" + module
	}
	if isTypeScript(module) {
		module = strings.TrimSuffix(module, path.Ext(module))
		if used := localExtension.FindSubmatch(s.Text); used != nil {
			module += string(used[1])
		}
	}
	form := "const { %s } = require(%s)"
	if importsModules.Match(s.Text) {
		form = "import { %s } from %s"
	}
	if strings.Contains(string(s.Text), ");\n") {
		form += ";"
	}
	imports := ""
	if names := slices.DeleteFunc(slices.Clone(s.Names), func(name string) bool { return lang.ContainsWord(string(s.Text), name) }); len(names) > 0 {
		imports = fmt.Sprintf(form, strings.Join(names, ", "), call.QuotingOf(s.Text).Quote(module))
	}
	return s.Path, fmt.Appendf(nil, "%s\n%s\ndescribe('certus start', () => {\n%s\n})\n", s.Text, imports, strings.Join(s.Calls, "\n"))
}

// Extend implements lang.Caller.
func (Language) Extend(ctx context.Context, in call.Setting, _, test string, functions []call.Function) []byte {
	text, _ := in.Head.Read(test)
	var edits []lang.Edit
	for _, n := range find(parse(ctx, test, text), "lexical_declaration", "variable_declaration") {
		declared, edit := n.Child("variable_declarator"), lang.Edit{Start: n.End(), End: n.End()}
		if n.Broken || declared.In("value") == nil || declared.In("name").Kind != "identifier" {
			continue
		}
		for _, f := range functions {
			if slices.Contains(f.From, declared.In("value").In("constructor").Source()) {
				edit.Text += ";" + strings.Join(f.On(declared.In("name").Text), ";") + ";"
			}
		}
		if edit.Text != "" && len(edits) < call.MaxObjects {
			edits = append(edits, edit)
		}
	}
	return lang.Apply(text, edits)
}
