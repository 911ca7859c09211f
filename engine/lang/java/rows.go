package java

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"certus/engine/lang/syntax"
	"certus/engine/lang/testfile"
)

var (
	makesRow  = regexp.MustCompile(`^(Arguments\.of|(Arguments\.)?(arguments|argumentSet))$`)
	csvFields = regexp.MustCompile(`\s*[,|;]\s*`)
)

// rowsIn finds the cases that a test, or a provider of cases, lists.
func rowsIn(n *syntax.Node) (rows []testfile.Row) {
	switch {
	case n.Kind == "annotation" && simpleName(nameOf(n)) == "CsvSource":
		return csvRows(n)
	case n.Kind == "annotation" && simpleName(nameOf(n)) != "ValueSource":
		return nil
	case n.Kind == "method_invocation" && makesRow.MatchString(strings.TrimPrefix(n.In("object").Source()+"."+nameOf(n), ".")):
		return []testfile.Row{rowOf(n.In("arguments").Parts())}
	case n.Kind == "element_value_array_initializer":
		for _, value := range n.Parts() {
			rows = append(rows, testfile.Row{{Text: value.Text}})
		}
		return rows
	case n.Kind == "array_initializer" && slices.ContainsFunc(n.Parts(), isArray):
		for _, row := range n.Parts() {
			rows = append(rows, rowOf(cmp.Or(row.In("value"), row).Parts()))
		}
		return rows
	case n.Kind == "array_creation_expression" && n.In("type").Source() == "Object" && !slices.ContainsFunc(n.In("value").Parts(), isArray):
		return []testfile.Row{rowOf(n.In("value").Parts())}
	}
	for _, part := range n.Parts() {
		rows = append(rows, rowsIn(part)...)
	}
	return rows
}

func isArray(n *syntax.Node) bool { return isKind(n, "array_initializer", "array_creation_expression") }

func rowOf(values []*syntax.Node) (row testfile.Row) {
	for _, value := range values {
		row = append(row, testfile.Field{Text: value.Text})
	}
	return row
}

func csvRows(source *syntax.Node) (rows []testfile.Row) {
	for _, argument := range source.In("arguments").Parts() {
		if key := argument.In("key").Source(); key != "" && key != "value" && key != "textBlock" {
			continue
		}
		walk(argument, func(n *syntax.Node) {
			if n.Kind != "string_literal" {
				return
			}
			for line := range strings.Lines(strings.Trim(n.Text, `"`)) {
				if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
					continue
				}
				var row testfile.Row
				for _, field := range csvFields.Split(line, -1) {
					row = append(row, testfile.Field{Text: field})
				}
				rows = append(rows, row)
			}
		})
	}
	return rows
}
