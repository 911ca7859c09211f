package admit

import (
	"encoding/json"
	"testing"

	"certus/engine/record"
)

func TestACrashIsNoRefutation(t *testing.T) {
	// It reads the first item, crashes if there is none, and holds whatever it finds.
	always := func(values []any) record.Reading {
		items := values[0].([]any)
		if len(items) == 0 {
			return record.Reading{Outcome: record.Unreadable}
		}
		return record.Reading{Outcome: record.Satisfied, Measurements: []record.Measurement{{Name: "first", Value: []byte(items[0].(json.Number))}}}
	}
	if Probe([]string{"list.json"}, []any{[]any{json.Number("1")}}, nil, always) == nil {
		t.Error("a checker that can never refute was admitted")
	}
}
