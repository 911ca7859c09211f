package javascript

import (
	"context"
	"regexp"
	"strings"

	"certus/engine/lang"
	"certus/engine/lang/syntax"
	"certus/engine/lang/testfile"
)

var exported = regexp.MustCompile(`^(?:module\.)?exports\.([\w$]+)$`)

// Declares lists a module's functions, classes, methods, variables and exports.
func (Language) Declares(ctx context.Context, name string, text []byte) (found []lang.Declaration) {
	var visit func(n *syntax.Node, scope string)
	visit = func(n *syntax.Node, scope string) {
		declare := func(name string) { found = append(found, lang.Declaration{Name: name, Identity: scope}) }
		switch {
		case n.Kind == "statement_block", n.Kind == "arrow_function", n.Kind == "arguments", n.Kind == "import_statement", isType(n):
			return
		case n.Kind == "variable_declarator" && strings.HasPrefix(n.In("value").Source(), "require("):
			return
		case n.Kind == "export_specifier":
			scope += " export"
			declare(n.Parts()[len(n.Parts())-1].Text)
		case n.Kind == "shorthand_property_identifier":
			scope += " export"
			declare(n.Text)
		case n.Kind == "assignment_expression" && exported.MatchString(n.In("left").Source()):
			declare(exported.FindStringSubmatch(n.In("left").Source())[1])
		case n.Kind == "pair":
			declare(n.In("key").Source())
			return
		case n.In("name") != nil:
			if n.Field == "declaration" {
				scope += " export"
			}
			declare(n.In("name").Text)
			scope += "." + n.In("name").Text
		case n.Field == "declaration":
			scope += " export"
		}
		for _, child := range n.Parts() {
			visit(child, scope)
		}
	}
	if root := parse(ctx, name, text); root != nil && !root.Broken {
		visit(root, name)
	}
	return found
}

// Without leaves undefined whatever is imported by a missing name, or from a missing module.
func (Language) Without(ctx context.Context, files map[string][]byte, missing testfile.Names) {
	isMissing := func(module string) bool { return strings.Contains(module, "./") && missing.In(module) != "" }
	for name, text := range files {
		var edits []lang.Edit
		var visit func(n *syntax.Node)
		visit = func(n *syntax.Node) {
			switch {
			case n.Kind == "import_statement" && isMissing(n.In("source").Source()),
				n.Kind == "import_specifier" && missing[n.In("name").Source()]:
				end := n.End()
				if rest := strings.TrimLeft(string(text[end:min(end+80, len(text))]), " "); n.Kind == "import_specifier" && strings.HasPrefix(rest, ",") {
					end += strings.IndexByte(string(text[end:]), ',') + 1
				}
				edits = append(edits, lang.Edit{Start: n.Start, End: end})
			case n.Kind == "call_expression" && n.In("function").Source() == "require" && isMissing(n.In("arguments").Source()):
				edits = append(edits, lang.Edit{Start: n.Start, End: n.End(), Text: "Object()"})
			default:
				for _, child := range n.Parts() {
					visit(child)
				}
			}
		}
		if root := parse(ctx, name, text); root != nil {
			visit(root)
		}
		files[name] = lang.Apply(text, edits)
	}
}
