package replay

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

//go:embed testdata/every-entry.jsonl
var everyEntry []byte

func TestTheProjectorsBytesChangeOnlyWithItsVersion(t *testing.T) {
	run, lines := &record.Run{}, json.NewDecoder(bytes.NewReader(everyEntry))
	lines.DisallowUnknownFields()
	var observations []record.Observation
	for lines.More() {
		var e record.Entry
		if err := lines.Decode(&e); err != nil {
			t.Fatalf("entry %d: %v", len(run.Entries), err)
		}
		if run.Add(e); e.Observation != nil {
			observations = append(observations, *e.Observation)
		}
	}
	hasEveryKind(t, run.Entries)
	hasEveryKind(t, observations)

	pinned := map[int][2]string{2: {
		"0c7c04437ae67d3f7368fc5332eff7393530c7e81bc2e4700e90fa3c257b7b42",
		"ad32aebb891bc223f14011c980b443092db7a8e8da644a91d10bbcaf695d3d38",
	}}[Version]
	for i, side := range lifecycle.Sides {
		b, err := Project(run, "root", kept{}, side)
		if err != nil {
			t.Fatal(err)
		}
		if b.Digest != pinned[i] {
			t.Errorf("raise Version and the player's PROJECTOR, and pin %s to %s", side, b.Digest)
		}
	}
}

// hasEveryKind checks that each of T's pointers is set in one of the values.
func hasEveryKind[T any](t *testing.T, values []T) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		set := func(value T) bool { return !reflect.ValueOf(value).FieldByIndex(field.Index).IsNil() }
		if field.Type.Kind() == reflect.Pointer && !slices.ContainsFunc(values, set) {
			t.Errorf("the pinned ledger has no %s", field.Name)
		}
	}
}
