package golang

import (
	"go/ast"
	"regexp"

	"certus/engine/lang/testfile"
)

var caseType = regexp.MustCompile(`(?i)test|case`)

// rowsIn returns the rows of the tables within a declaration: slices and maps of
// a struct that has no name, or is named as a test case.
func rowsIn(root ast.Node) (rows []testfile.Row) {
	ast.Inspect(root, func(n ast.Node) bool {
		table, ok := n.(*ast.CompositeLit)
		if !ok {
			return true
		}
		keys, isTable := rowKeys(table.Type)
		for _, element := range table.Elts {
			if named, ok := element.(*ast.KeyValueExpr); ok {
				element = named.Value // the key of a map describes its row
			}
			if literal, ok := element.(*ast.CompositeLit); ok && isTable {
				rows = append(rows, rowOf(literal, keys))
			}
		}
		return !isTable
	})
	return rows
}

func rowKeys(table ast.Expr) (keys []string, isTable bool) {
	var row ast.Expr
	switch table := table.(type) {
	case *ast.ArrayType:
		row = table.Elt
	case *ast.MapType:
		row = table.Value
	}
	switch row := row.(type) {
	case *ast.StructType:
		for _, field := range row.Fields.List {
			for _, name := range field.Names {
				keys = append(keys, name.Name)
			}
		}
		return keys, true
	case *ast.Ident:
		return nil, caseType.MatchString(row.Name)
	}
	return nil, false
}

func rowOf(literal *ast.CompositeLit, keys []string) (row testfile.Row) {
	for i, value := range literal.Elts {
		key := ""
		if named, ok := value.(*ast.KeyValueExpr); ok {
			key, value = spell(named.Key), named.Value
		} else if i < len(keys) {
			key = keys[i]
		}
		row = append(row, testfile.Field{Key: key, Text: spell(value)})
	}
	return row
}
