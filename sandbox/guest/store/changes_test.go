package store

import (
	"encoding/json"
	"testing"
)

func TestCompare(t *testing.T) {
	got, err := json.Marshal(compare(map[string]table{
		"keyed":   {key: []string{"id"}, rows: []string{`{"id":1,"n":1}`, `{"id":2,"n":2}`, `{"id":3,"n":3}`}},
		"keyless": {rows: []string{`{"n":1}`, `{"n":1}`, `{"n":2}`}},
		"dropped": {rows: []string{`{"n":1}`}},
	}, map[string]table{
		"keyed":   {key: []string{"id"}, rows: []string{`{"id":3,"n":3}`, `{"id":1,"n":9}`, `{"id":4,"n":4}`}},
		"keyless": {rows: []string{`{"n":1}`, `{"n":3}`}},
	}))
	want := `{"dropped":{"inserted":[],"updated":[],"deleted":[{"n":1}]},` +
		`"keyed":{"inserted":[{"id":4,"n":4}],"updated":[{"before":{"id":1,"n":1},"after":{"id":1,"n":9}}],"deleted":[{"id":2,"n":2}]},` +
		`"keyless":{"inserted":[{"n":3}],"updated":[],"deleted":[{"n":1},{"n":2}]}}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}
