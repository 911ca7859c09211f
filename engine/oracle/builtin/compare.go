package builtin

import (
	"encoding/json"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"certus/engine/oracle/observe"
)

// truth is three-valued, since part of a value may be hidden. The order makes
// min a conjunction and max a disjunction.
type truth int

const (
	no truth = iota
	unsure
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

// The bounds keep 1e999999999 from becoming a gigabyte of digits.
var decimal = regexp.MustCompile(`^[-+]?\d{1,1000}(\.\d{1,1000})?([eE][-+]?\d{1,4})?$`)

// number reads a JSON number, or text that is one, without rounding.
func number(data any) (*big.Rat, bool) {
	var text string
	switch data := data.(type) {
	case json.Number:
		text = string(data)
	case string:
		text = strings.TrimSpace(data)
	}
	if !decimal.MatchString(text) {
		return nil, false
	}
	return new(big.Rat).SetString(text)
}

// hiddenText reports a string with a hidden part. Redaction turns a number or an
// object into one, so even its type is unknown.
func hiddenText(data any) bool {
	text, ok := data.(string)
	return ok && observe.Hidden(text)
}

func hiddenKeys(object map[string]any) bool {
	for key := range object {
		if observe.Hidden(key) {
			return true
		}
	}
	return false
}

func equal(a, b any) truth {
	if hiddenText(a) || hiddenText(b) {
		return couldBeEqual(observe.Text(a), observe.Text(b))
	}
	switch a := a.(type) {
	case json.Number:
		other, ok := b.(json.Number)
		if !ok || a == other {
			return truthOf(ok)
		}
		x, okA := number(a)
		y, okB := number(other)
		if !okA || !okB {
			return unsure
		}
		return truthOf(x.Cmp(y) == 0)
	case []any:
		other, ok := b.([]any)
		result := truthOf(ok && len(a) == len(other))
		for i := 0; i < len(a) && result != no; i++ {
			result = min(result, equal(a[i], other[i]))
		}
		return result
	case map[string]any:
		other, ok := b.(map[string]any)
		if !ok || len(a) != len(other) {
			return no
		}
		return hasFields(a, other, equal)
	default:
		return truthOf(a == b)
	}
}

// couldBeEqual compares what shows before the first hidden part and after the last.
func couldBeEqual(a, b string) truth {
	ends := func(text string) (string, string) {
		if spans := observe.HiddenSpans(text); spans != nil {
			return text[:spans[0][0]], text[spans[len(spans)-1][1]:]
		}
		return text, text
	}
	startA, endA := ends(a)
	startB, endB := ends(b)
	agree := func(has func(string, string) bool, x, y string) bool {
		return has(x, y) && observe.Hidden(b) || has(y, x) && observe.Hidden(a)
	}
	return min(unsure, truthOf(agree(strings.HasPrefix, startA, startB) && agree(strings.HasSuffix, endA, endB)))
}

func hasFields(object, want map[string]any, match func(got, want any) truth) truth {
	result := yes
	for _, key := range slices.Sorted(maps.Keys(want)) {
		got, ok := object[key]
		switch {
		case observe.Hidden(key), !ok && hiddenKeys(object):
			result = min(result, unsure)
		case !ok:
			return no
		default:
			result = min(result, match(got, want[key]))
		}
	}
	return result
}

// resembles is equality in which an object may have further keys.
func resembles(got, want any) truth {
	object, ok := got.(map[string]any)
	if fields, wanted := want.(map[string]any); ok && wanted && len(fields) > 0 {
		return hasFields(object, fields, resembles)
	}
	return equal(got, want)
}

func some(items []any, test func(any) truth) truth {
	result := no
	for i := 0; i < len(items) && result != yes; i++ {
		result = max(result, test(items[i]))
	}
	return result
}

// contains finds text in text, an item or several in a list, and a key or some
// fields in an object.
func contains(got, want any) truth {
	switch got := got.(type) {
	case string:
		if observe.Hidden(want) {
			return unsure
		}
		return matches(got, regexp.MustCompile(regexp.QuoteMeta(strings.ToValidUTF8(observe.Text(want), "\uFFFD"))))
	case []any:
		has := func(item any) truth { return some(got, func(x any) truth { return resembles(x, item) }) }
		if several, ok := want.([]any); ok {
			return max(has(want), yes-some(several, func(item any) truth { return yes - has(item) }))
		}
		return has(want)
	case map[string]any:
		if key, ok := want.(string); ok {
			return hasFields(got, map[string]any{key: nil}, func(_, _ any) truth { return yes })
		}
		return resembles(got, want)
	default:
		return no
	}
}

// matches counts only a match that lies wholly in text that is shown.
func matches(text string, pattern *regexp.Regexp) truth {
	spans := observe.HiddenSpans(text)
	if spans == nil {
		return truthOf(pattern.MatchString(text))
	}
	for _, m := range pattern.FindAllStringIndex(text, -1) {
		for len(spans) > 0 && spans[0][1] <= m[0] {
			spans = spans[1:]
		}
		if len(spans) == 0 || m[1] <= spans[0][0] {
			return yes
		}
	}
	return unsure
}
