package assistant

import (
	"fmt"
	"maps"
	"slices"
)

// strand joins the strings that a stream's events hold at one place, such as a tool
// call's arguments. A secret that was sent in pieces is whole only here.
type strand struct {
	text   []byte
	pieces int
	under  map[string]*strand
}

func (s *strand) at(key string) *strand {
	if s.under == nil {
		s.under = map[string]*strand{}
	}
	if s.under[key] == nil {
		s.under[key] = &strand{}
	}
	return s.under[key]
}

// take adds an event. A field named index may tell interleaved calls apart, or
// merely count the pieces, so events are joined both with regard to it and without.
func (s *strand) take(event any) {
	s.at("by index").add(event, true)
	s.at("in order").add(event, false)
}

func (s *strand) add(value any, byIndex bool) {
	switch value := value.(type) {
	case string:
		if value != "" {
			s.text, s.pieces = append(s.text, value...), s.pieces+1
		}
	case []any:
		for _, element := range value {
			s.add(element, byIndex)
		}
	case map[string]any:
		if byIndex {
			s = s.at(indexOf(value))
		}
		for key, field := range value {
			s.at(key).add(field, byIndex)
		}
	}
}

// indexOf knows the names that chat protocols give an index.
func indexOf(object map[string]any) string {
	for _, name := range []string{"index", "output_index", "toolCallId"} {
		switch index := object[name].(type) {
		case string, float64:
			return fmt.Sprint(index)
		}
	}
	return ""
}

// splits reports whether any text that came in pieces holds a secret.
func (s *strand) splits(holdsSecret func([]byte) bool) bool {
	return s.pieces > 1 && holdsSecret(s.text) ||
		slices.ContainsFunc(slices.Collect(maps.Values(s.under)), func(under *strand) bool { return under.splits(holdsSecret) })
}
