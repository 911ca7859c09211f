package builtin

import (
	"encoding/json"
	"fmt"
	"image"
	"maps"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/oracle/observe"
)

// Limits on an inventory.
const (
	maxFactsPerStep = 80
	maxFactDepth    = 6
	maxFactKey      = 60
)

// Fact says that a path was recorded, and in what shape. It holds no value:
// whoever builds an instrument is not shown the reading.
type Fact struct {
	Path  string `json:"path"`
	Shape string `json:"shape"`
	// Size is set for a PNG image.
	Size image.Point `json:"size,omitzero"`
}

// Inventory lists the evidence that a twin recorded.
func Inventory(e observe.Twin, plan []config.Step) []Fact {
	var facts []Fact
	for _, step := range plan {
		for _, field := range observe.Fields(step.Boundary()) {
			path := config.Path{Step: step.ID, Parts: []config.Part{{Key: field}}}
			if v := e.Lookup(path); v.State == observe.Found {
				facts = describe(facts, len(facts)+maxFactsPerStep, path, v.Data)
			}
		}
	}
	return facts
}

func describe(facts []Fact, limit int, path config.Path, data any) []Fact {
	if len(facts) >= limit || len(path.Parts) > maxFactDepth {
		return facts
	}
	fact := Fact{Path: path.String(), Shape: "null"}
	switch data := data.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(data)) {
			if len(key) <= maxFactKey {
				facts = describe(facts, limit, path.Child(config.Part{Key: key}), data[key])
			}
		}
		return facts
	case []any:
		if facts = append(facts, Fact{Path: fact.Path, Shape: "list"}); len(data) > 0 {
			facts = describe(facts, limit, path.Child(config.Part{IsIndex: true}), data[0])
		}
		return facts
	case string:
		fact.Shape = "text"
		if header, format, err := image.DecodeConfig(strings.NewReader(data)); err == nil {
			if fact.Shape = fmt.Sprintf("%s image", format); format == "png" {
				fact.Size = image.Pt(header.Width, header.Height)
			}
		}
	case json.Number:
		fact.Shape = "number"
	case bool:
		fact.Shape = "boolean"
	}
	return append(facts, fact)
}
