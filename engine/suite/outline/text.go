package outline

import (
	"cmp"
	"regexp"
	"strings"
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

// parseText outlines by indentation: a test is its line, the annotations above
// it and what is indented below it. Every function is taken for a test, since
// only those that a runner reports are ever looked up.
func (f *File) parseText(text string) {
	var current *piece
	var indent int
	annotations := loose()
	for i, raw := range strings.Split(text, "\n") {
		code := strings.Join(strings.Fields(raw), " ")
		depth := len(raw) - len(strings.TrimLeft(raw, " \t"))
		switch match := declares.FindStringSubmatch(raw[:min(len(raw), 500)]); {
		case code == "" || commentLine.MatchString(code) || importLine.MatchString(code):
		case current != nil && (depth > indent || depth == indent && (code == "{" || closingLine.MatchString(code))):
			current.write(code)
		case match != nil:
			current, indent = f.add(test, nil, i+1), depth
			current.title = cmp.Or(match[1:]...)
			current.absorb(annotations)
			current.write(code)
			annotations = loose()
		case annotationLine.MatchString(code):
			current = nil
			annotations.write(code)
		default:
			current = nil
			p := f.add(setup, nil, i+1)
			p.absorb(annotations)
			p.write(code)
			annotations = loose()
		}
	}
}
