package builtin

import (
	"cmp"
	"encoding/json"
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

// Preservation is the source of a `preserves` oracle.
type Preservation struct {
	Paths  []string       `json:"paths"`
	Except *config.Except `json:"except,omitempty"`
}

// preservation makes the instrument that a `preserves` oracle describes.
func preservation(o record.Oracle, all []Twins) (func(Twins) Readings, error) {
	if !strings.HasPrefix(o.Source, "{") {
		return func(t Twins) Readings {
			return preserves(o.Inputs, t, exceptions{}, func(path string) doubt { return doubt{why: firstDoubt(path, t, all)} })
		}, nil
	}
	var p Preservation
	if err := json.Unmarshal([]byte(o.Source), &p); err != nil {
		return nil, err
	}
	except, err := compileExceptions(p.Except)
	if err != nil {
		return nil, err
	}
	doubts := map[string]doubt{}
	for _, path := range o.Inputs {
		doubts[path] = doubtOver(path, all, except)
	}
	return func(t Twins) Readings {
		return preserves(o.Inputs, t, except, func(path string) doubt { return doubts[path] })
	}, nil
}

// preserves compares one trial's twins at each path that is not in doubt.
func preserves(paths []string, trial Twins, except exceptions, doubtOf func(path string) doubt) Readings {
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
		switch d := doubtOf(path); {
		case after.State == observe.Missing:
			head.gap(after.Why)
		case before.State != observe.Found && after.State != observe.Found:
			head.gap("neither twin has a value to compare: " + after.Why)
		case d.why != "":
			head.gap(clip(d.why))
			head.Remedy = cmp.Or(head.Remedy, clip(d.remedy))
		default:
			head.note(path, after, expected, sameValue(except.leaveOut(path, before), except.leaveOut(path, after)))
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
