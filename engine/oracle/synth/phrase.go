package synth

import (
	"encoding/json"
	"regexp"
	"strings"

	"certus/config"
	"certus/engine/oracle/observe"
)

// A statement that is one path and one fixed phrase needs no model.
var phrase = regexp.MustCompile("^`?([^ `]+)`? " +
	`(is present|is absent|is at least|is at most|is sorted ascending|is sorted descending|has no duplicates|has|is|equals|contains) ?(.*?)\.?$`)

var itemCount = regexp.MustCompile(`^(0|[1-9]\d{0,8}) items?$`)

func recordable(path string, plan []config.Step) bool {
	_, err := observe.KindAt(plan, path)
	return err == nil
}

func splitPhrase(statement string, plan []config.Step) (path, verb, rest string) {
	if m := phrase.FindStringSubmatch(strings.TrimSpace(statement)); m != nil && recordable(m[1], plan) {
		return m[1], m[2], strings.Trim(m[3], "`")
	}
	return "", "", ""
}

// lookUp returns the expectation that a statement spells.
func lookUp(statement string, plan []config.Step) (config.Expectation, bool) {
	path, verb, rest := splitPhrase(statement, plan)
	x := config.Expectation{Observe: path}
	literal, err := observe.Decode(rest)
	number, numeric := literal.(json.Number)
	switch {
	case verb == "is present" && rest == "":
		x.Present = true
	case verb == "is absent" && rest == "":
		x.Absent = true
	case verb == "is at least" && numeric:
		x.AtLeast = number
	case verb == "is at most" && numeric:
		x.AtMost = number
	case (verb == "is" || verb == "equals") && err == nil:
		x.Equals = json.RawMessage(rest)
	case verb == "contains" && err == nil && !strings.Contains(`"" {} []`, rest):
		x.Contains = json.RawMessage(rest)
	default:
		return x, false
	}
	return x, true
}

// named returns the measurement that a statement names, or nil.
func named(statement string, plan []config.Step) *config.Measure {
	path, verb, rest := splitPhrase(statement, plan)
	m := &config.Measure{That: "equal", Of: config.Operand{Observe: path}}
	switch count := itemCount.FindStringSubmatch(rest); {
	case strings.HasPrefix(verb, "is sorted ") && rest == "":
		m.That = strings.TrimPrefix(verb, "is sorted ")
	case verb == "has no duplicates" && rest == "":
		m.That = "unique"
	case verb == "has" && count != nil:
		m.Of.Take, m.To = "count", &config.Operand{Value: json.RawMessage(count[1])}
	case (verb == "is" || verb == "equals") && recordable(rest, plan):
		m.To = &config.Operand{Observe: rest}
	default:
		return nil
	}
	return m
}
