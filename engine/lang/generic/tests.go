package generic

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"certus/engine/lang/testfile"
)

// declares finds the name of a test or function in the languages that have no parser here.
var declares = regexp.MustCompile(`^\s*(?:` +
	`(?:it|its|test|specify|scenario|should|@test|TEST_CASE|SCENARIO)\W*?(?:"([^"]+)"|'([^']+)')` +
	`|TEST\w*\(\w+,\s*(\w+)\)` +
	`|(?:[\w@#\[\]()]+\s+)*?(?:def|fn|func|fun|function|sub|void|Task)\s+(?:(\w+)|` + "`([^`]+)`" + `)` +
	`|(\w+)\s*\(\)\s*\{)`)

var (
	commentLine    = regexp.MustCompile(`^(//|/\*|\*|--|#([^\[]|$))`)
	annotationLine = regexp.MustCompile(`^(@|#\[|\[)`)
	closingLine    = regexp.MustCompile(`^([})\]]|end\b)`)
	importLine     = regexp.MustCompile(`^(import|using|use|require\w*|#include)\b`)
)

// Tests outlines by indentation: a test is its line, the annotations above
// it and what is indented below it. Every function is taken for a test, since
// only those that a runner reports are ever looked up.
func (Language) Tests(_ context.Context, f *testfile.File, text []byte) bool {
	var current *testfile.Piece
	var indent int
	annotations := testfile.Loose()
	for i, raw := range strings.Split(string(text), "\n") {
		code := strings.Join(strings.Fields(raw), " ")
		depth := len(raw) - len(strings.TrimLeft(raw, " \t"))
		switch match := declares.FindStringSubmatch(raw[:min(len(raw), 500)]); {
		case code == "" || commentLine.MatchString(code) || importLine.MatchString(code):
		case current != nil && (depth > indent || depth == indent && (code == "{" || closingLine.MatchString(code))):
			current.Write(code)
		case match != nil:
			current, indent = f.Add(testfile.Test, nil, i+1), depth
			current.Title = cmp.Or(match[1:]...)
			current.Absorb(annotations)
			current.Write(code)
			annotations = testfile.Loose()
		case annotationLine.MatchString(code):
			current = nil
			annotations.Write(code)
		default:
			current = nil
			p := f.Add(testfile.Setup, nil, i+1)
			p.Absorb(annotations)
			p.Write(code)
			annotations = testfile.Loose()
		}
	}
	return true
}
