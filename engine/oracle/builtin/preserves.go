package builtin

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/oracle/observe"
	"certus/engine/record"
)

// Preserved spells out a `preserves` list. A bare step stands for its result,
// without the headers and logs that differ from one run to the next.
func Preserved(paths []string, plan []config.Step) []string {
	results := map[config.Boundary][]string{
		config.HTTP: {"status", "body"}, config.Exec: {"exit_code", "stdout"}, config.SQL: {"rows"},
		config.Browser: {"status", "text"}, config.Assistant: {"status", "reply"},
	}
	var out []string
	for _, path := range paths {
		i := slices.IndexFunc(plan, func(s config.Step) bool { return s.ID == path })
		if i < 0 {
			out = append(out, path)
			continue
		}
		for _, field := range results[plan[i].Boundary()] {
			out = append(out, path+"."+field)
		}
	}
	return out
}

// preserves compares one trial's twins. The other trials show what varies on
// BASE alone, which the change cannot be blamed for.
func preserves(paths []string, trial Twins, all []Twins) Readings {
	var base, head sheet
	for _, path := range paths {
		before, after := base.look(trial.Base, path), head.look(trial.Head, path)
		head.look(trial.Base, path)
		if before.State == observe.Missing {
			base.gap(before.Why)
			head.gap("BASE gives nothing to compare with: " + before.Why)
			continue
		}
		base.Measurements = append(base.Measurements, record.Measurement{Name: path, Value: shown(before), Expected: "as on HEAD", Holds: true})
		expected := "absent, as on BASE"
		if before.State == observe.Found {
			expected = string(Show(before.Data)) + ", as on BASE"
		}
		same := sameValue(before, after)
		switch {
		case after.State == observe.Missing:
			head.gap(after.Why)
		case before.State != observe.Found && after.State != observe.Found:
			head.gap("neither twin has a value to compare: " + after.Why)
		case same == no && onlyNoise(path, before, after, all):
			head.gap(path + " varies between repeats on BASE alone; name a part of it that does not")
		default:
			head.note(path, after, expected, same)
		}
	}
	return Readings{base.reading(), head.reading()}
}

func shown(v observe.Value) []byte {
	if v.State != observe.Found {
		return nil
	}
	return Show(v.Data)
}

func sameValue(a, b observe.Value) truth {
	if a.State != observe.Found || b.State != observe.Found {
		return truthOf(a.State == b.State)
	}
	return equal(a.Data, b.Data)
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
