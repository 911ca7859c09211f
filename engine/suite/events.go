package suite

import (
	"encoding/json"
	"fmt"
	"strings"
)

// event is a line from one of the reporters that Certus gives pytest and Node.
type event struct {
	Event  result   `json:"event"`
	File   string   `json:"file"`
	Titles []string `json:"titles"`
	// Variant holds a parametrised test's parameters.
	Variant string `json:"variant"`
	Message string `json:"message"`
}

func (r *report) parseEvents(body, separator string) error {
	for line := range strings.Lines(body) {
		var e event
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			return malformed(err)
		}
		unit := r.relative(e.File)
		switch e.Event {
		case "end":
			return nil
		case loaded, unloaded, crashed:
			r.mark(unit, e.Event, e.Message)
		case passed, skipped, failed, unstarted:
			name := unit + separator + strings.Join(e.Titles, separator) + e.Variant
			r.add(testCase{name: name, unit: unit, titles: e.Titles, result: e.Event, message: e.Message})
		default:
			return malformed(fmt.Errorf("unknown event %q", brief(string(e.Event))))
		}
	}
	return errUnfinished
}
