package builtin

import (
	"encoding/json"
	"regexp"
	"strings"

	"certus/config"
	"certus/engine/oracle/observe"
)

// condition is one check that `expect` can set.
type condition struct {
	// wording goes before the argument in a measurement.
	wording string
	// argument is empty when the expectation does not use the condition.
	argument string
	test     func(got any, argument string) truth
}

// conditions is the registry, filled in from an expectation.
func conditions(x config.Expectation) []condition {
	return []condition{
		{"", string(x.Equals), withJSON(equals)},
		{"contains ", string(x.Contains), withJSON(contains)},
		{"matches ", x.Matches, matchesPattern},
		{"> ", string(x.Above), bound(func(order int) bool { return order > 0 })},
		{">= ", string(x.AtLeast), bound(func(order int) bool { return order >= 0 })},
		{"< ", string(x.Below), bound(func(order int) bool { return order < 0 })},
		{"<= ", string(x.AtMost), bound(func(order int) bool { return order <= 0 })},
	}
}

func withJSON(test func(got, want any) truth) func(any, string) truth {
	return func(got any, argument string) truth {
		want, err := observe.Decode(argument)
		if err != nil {
			return unsure
		}
		return test(got, want)
	}
}

// equals is strict about types, except where the path's own type is text: a
// header or a command's output cannot be the number 3, only spell it.
func equals(got, want any) truth {
	if text, ok := got.(spelt); ok {
		got = string(text)
		if _, wantsText := want.(string); !wantsText {
			if data, err := observe.Decode(string(text)); err == nil {
				got = data
			}
		}
	}
	return equal(got, want)
}

// spelt is a value whose path can only ever hold text.
type spelt string

func matchesPattern(got any, argument string) truth {
	pattern, err := regexp.Compile(argument)
	if err != nil {
		return unsure
	}
	return matches(observe.Text(got), pattern)
}

func bound(accepts func(order int) bool) func(any, string) truth {
	return func(got any, argument string) truth {
		limit, okLimit := number(argument)
		value, ok := number(got)
		if _, numeric := got.(json.Number); !okLimit || hiddenText(got) || numeric && !ok {
			return unsure
		}
		return truthOf(ok && accepts(value.Cmp(limit)))
	}
}

func (s *sheet) expect(x config.Expectation, e observe.Twin, plan []config.Step) {
	v := s.look(e, x.Observe)
	if x.Present {
		s.note(x.Observe, v, "present", truthOf(v.State == observe.Found))
	}
	if x.Absent && v.Doubtful {
		s.note(x.Observe, v, "absent", unsure)
	} else if x.Absent {
		s.note(x.Observe, v, "absent", truthOf(v.State == observe.Lacking))
	}
	for _, r := range conditions(x) {
		if r.argument == "" {
			continue
		}
		result, got := no, v.Data
		if text, ok := got.(string); ok && r.wording == "" && isText(plan, x.Observe) {
			got = spelt(text)
		}
		if v.State == observe.Found {
			result = r.test(got, r.argument)
		}
		s.note(x.Observe, v, r.wording+strings.TrimSpace(r.argument), result)
	}
}

// isText reports whether a path can only ever hold text.
func isText(plan []config.Step, path string) bool {
	kind, _ := observe.KindAt(plan, path)
	return kind == observe.String
}
