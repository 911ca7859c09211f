package python

import (
	"context"
	"fmt"
	"path"
	"strings"

	grammar "github.com/tree-sitter/tree-sitter-python/bindings/go"

	"certus/engine/lang"
	"certus/engine/lang/syntax"
	"certus/engine/lang/testfile"
)

// Declares lists a module's functions, classes, methods and variables, and what a package passes on.
func (Language) Declares(ctx context.Context, name string, text []byte) (found []lang.Declaration) {
	var visit func(n *syntax.Node, scope string)
	visit = func(n *syntax.Node, scope string) {
		var names []string
		switch n.Kind {
		case "function_definition":
			names = testfile.Bound(n.In("name"))
		case "class_definition":
			names = testfile.Bound(n.In("name"))
			visit(n.In("body"), scope+"."+n.In("name").Source())
		case "assignment":
			names = testfile.Bound(n.In("left"))
		case "import_from_statement":
			if path.Base(name) == "__init__.py" {
				names = testfile.Bound(n)
			}
		default:
			for _, child := range n.Parts() {
				visit(child, scope)
			}
		}
		for _, declared := range names {
			found = append(found, lang.Declaration{Name: declared, Identity: scope})
		}
	}
	if root := syntax.Parse(ctx, grammar.Language(), text); root != nil && !root.Broken {
		visit(root, name)
	}
	return found
}

// Without lets each import of a missing name fail quietly. Whatever uses the name then fails by itself.
func (Language) Without(ctx context.Context, files map[string][]byte, missing testfile.Names) {
	for name, text := range files {
		var edits []lang.Edit
		for _, n := range syntax.Parse(ctx, grammar.Language(), text).Parts() {
			if (n.Kind == "import_statement" || n.Kind == "import_from_statement") && missing.In(n.Text) != "" {
				edits = append(edits, lang.Edit{Start: n.Start, End: n.End(), Text: lenient(n)})
			}
		}
		files[name] = lang.Apply(text, edits)
	}
}

func lenient(statement *syntax.Node) string {
	var out strings.Builder
	module, from := statement.In("module_name"), ""
	if module != nil {
		from = "from " + module.Text + " "
	}
	for _, imported := range statement.Parts() {
		if imported != module {
			fmt.Fprintf(&out, "try: %simport %s\nexcept ImportError: pass\n", from, imported.Text)
		}
	}
	return out.String()
}
