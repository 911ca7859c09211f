package testfile

import (
	"regexp"
	"slices"
	"strings"

	"certus/engine/lang/syntax"
)

// Row is one case of a table test.
type Row []Field

// Field is one value of a row. Key is empty where only its position names it.
type Field struct{ Key, Text string }

var (
	answerKey      = regexp.MustCompile(`(?i)^(want|exp|out|result|err|answer|valid|should|ok$)`)
	descriptionKey = regexp.MustCompile(`(?i)^(name|desc|title|id$|ids$|marks$|msg|message$|comment)`)
	sentence       = regexp.MustCompile(`^["'\x60].*\w \w`)
)

// split tells a row's inputs from its answer, by custom: the answer is named as
// one, or else comes last. What only describes the row is neither.
func (r Row) split() (inputs, answer []string) {
	if len(r) > 2 {
		r = slices.DeleteFunc(slices.Clone(r), func(f Field) bool {
			return descriptionKey.MatchString(f.Key) || f == r[0] && f.Key == "" && sentence.MatchString(f.Text)
		})
	}
	isNamed := slices.ContainsFunc(r, func(f Field) bool { return answerKey.MatchString(f.Key) })
	for i, f := range r {
		text := strings.Join(strings.Fields(strings.ReplaceAll(f.Text, "'", `"`)), " ")
		if answerKey.MatchString(f.Key) || !isNamed && i > 0 && i == len(r)-1 {
			answer = append(answer, text)
		} else {
			inputs = append(inputs, text)
		}
	}
	return inputs, answer
}

// FindRows notes the rows of the outermost lists within a node.
func (p *Piece) FindRows(n *syntax.Node) {
	if n == nil {
		return
	}
	if n.Kind == "list_comprehension" {
		p.Rows = append(p.Rows, rowOf(n.In("body")))
		return
	}
	for _, part := range n.Parts() {
		if n.Kind == "list" || n.Kind == "array" || n.Kind == "tuple" {
			p.Rows = append(p.Rows, rowOf(part))
		} else {
			p.FindRows(part)
		}
	}
}

func rowOf(n *syntax.Node) (row Row) {
	switch n.Kind {
	case "call", "call_expression":
		n = n.In("arguments")
	case "list", "array", "tuple", "dictionary", "object":
	default:
		return Row{{Text: n.Text}}
	}
	for _, part := range n.Parts() {
		if parts := part.Parts(); (part.Kind == "pair" || part.Kind == "keyword_argument") && len(parts) == 2 {
			row = append(row, Field{strings.Trim(parts[0].Text, `"'`), parts[1].Text})
		} else {
			row = append(row, Field{Text: part.Text})
		}
	}
	return row
}

// rowsOf returns the rows that a test goes through: its own, and those of the tables that it loops over.
func rowsOf(test *Piece, tables []*Piece) (rows []Row) {
	from := test.whole()
	loops := slices.ContainsFunc(test.code(), func(t token) bool {
		return slices.Contains([]string{"for", "forEach", "each", "parametrize"}, t.text)
	})
	for _, table := range tables {
		if loops && slices.ContainsFunc(table.Names, func(name string) bool { return test.Uses[name] }) {
			from = append(from, table.whole()...)
		}
	}
	for _, p := range from {
		rows = append(rows, p.Rows...)
	}
	return rows
}

// maxRowPairs bounds the search for rows that gained an input.
const maxRowPairs = 1 << 20

// compareRows counts the old rows whose inputs are kept in a row that is otherwise
// edited, and those whose inputs are nowhere any more.
func compareRows(before, after []Row) (restated, dropped int) {
	spell := func(values []string) string { return strings.Join(values, "\x00") }
	asked, answered := map[string]bool{}, map[[2]string]bool{}
	var allInputs [][]string
	for _, row := range after {
		inputs, answer := row.split()
		asked[spell(inputs)], answered[[2]string{spell(inputs), spell(answer)}], allInputs = true, true, append(allInputs, inputs)
	}
	for _, row := range before {
		inputs, answer := row.split()
		extends := func(other []string) bool {
			return len(other) > len(inputs) && !slices.ContainsFunc(inputs, func(text string) bool { return !slices.Contains(other, text) })
		}
		switch {
		case answered[[2]string{spell(inputs), spell(answer)}]:
		case asked[spell(inputs)], len(before)*len(after) <= maxRowPairs && slices.ContainsFunc(allInputs, extends):
			restated++
		default:
			dropped++
		}
	}
	return restated, dropped
}
