package builtin

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"certus/engine/oracle/observe"
)

// firstDoubt is the rule of the stored oracles whose source is a bare list of paths.
func firstDoubt(path string, trial Twins, all []Twins) string {
	before, after := trial.Base.At(path), trial.Head.At(path)
	if sameValue(before, after) == no && onlyNoise(path, before, after, all) {
		return path + " varies between repeats on BASE alone"
	}
	return ""
}

func onlyNoise(path string, before, after observe.Value, all []Twins) bool {
	noisy := map[string]bool{}
	for _, other := range all {
		if again := other.Base.At(path); again.State != observe.Missing && sameValue(before, again) == no {
			differences("", before.Data, again.Data, noisy)
		}
	}
	changed := map[string]bool{}
	differences("", before.Data, after.Data, changed)
	for place := range changed {
		for !noisy[place] {
			if place == "" {
				return false
			}
			place = place[:strings.LastIndexByte(place, 0)]
		}
	}
	return len(noisy) > 0
}

// differences marks the innermost places at which a and b differ.
func differences(place string, a, b any, into map[string]bool) {
	if textA, ok := a.(string); ok && place == "" {
		dataA, errA := observe.Decode(textA)
		dataB, errB := observe.Decode(observe.Text(b))
		if errA == nil && errB == nil && equal(dataA, dataB) == no {
			a, b = dataA, dataB
		}
	}
	left, okLeft := members(a)
	right, okRight := members(b)
	if !okLeft || !okRight || !slices.Equal(slices.Sorted(maps.Keys(left)), slices.Sorted(maps.Keys(right))) {
		if equal(a, b) == no {
			into[place] = true
		}
		return
	}
	for key := range left {
		differences(fmt.Sprintf("%s\x00%q", place, key), left[key], right[key], into)
	}
}

func members(data any) (map[string]any, bool) {
	list, ok := data.([]any)
	if !ok {
		object, ok := data.(map[string]any)
		return object, ok
	}
	out := make(map[string]any, len(list))
	for i, item := range list {
		out[fmt.Sprint(i)] = item
	}
	return out, true
}
