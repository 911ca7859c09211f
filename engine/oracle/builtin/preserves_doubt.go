package builtin

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"certus/config"
	"certus/engine/oracle/observe"
)

// doubt says why a path cannot show whether the twins differ. The zero doubt is none.
type doubt struct{ why, remedy string }

// chance is a place at which the twins may differ for no reason.
type chance struct {
	at  config.Path
	why string
}

// nothing stands where a twin has no value.
type nothing struct{ observe.State }

// repeats holds the value at one place in each trial, on each twin.
type repeats struct{ base, head []any }

// doubtOver weighs all trials together, since a clock may agree with itself in
// some. A path is in doubt if only chance parts the twins in any of them.
func doubtOver(path string, all []Twins, except exceptions) doubt {
	at, err := config.ParsePath(path)
	if err != nil {
		return doubt{}
	}
	var r repeats
	for _, t := range all {
		before, after := except.leaveOut(path, t.Base.Lookup(at)), except.leaveOut(path, t.Head.Lookup(at))
		if before.State != observe.Missing && after.State != observe.Missing {
			r.base, r.head = append(r.base, dataOf(before)), append(r.head, dataOf(after))
		}
	}
	at, r = r.decoded(at)
	for trial := range r.base {
		if c, _ := r.explain(at, trial); c != nil {
			return doubt{c.at.String() + " " + c.why, howToLeaveOut(c.at, path)}
		}
	}
	return doubt{}
}

func dataOf(v observe.Value) any {
	if v.State != observe.Found {
		return nothing{v.State}
	}
	return v.Data
}

// decoded reads bodies as JSON if BASE's always are, and if that hides no difference.
func (r repeats) decoded(at config.Path) (config.Path, repeats) {
	inner, _ := at.AsJSON()
	var out repeats
	for i := range r.base {
		where, before := asJSON(at, r.base[i])
		_, after := asJSON(at, r.head[i])
		if !slices.Equal(where.Parts, inner.Parts) || equal(before, after) != equal(r.base[i], r.head[i]) {
			return at, r
		}
		out.base, out.head = append(out.base, before), append(out.head, after)
	}
	return inner, out
}

// explain looks at where one trial's twins differ. It gives the first difference
// that may be chance, or says that there is one that cannot be.
func (r repeats) explain(at config.Path, trial int) (first *chance, certain bool) {
	before, after := r.base[trial], r.head[trial]
	switch {
	case equal(before, after) != no:
		return nil, false
	case !allAlike(r.base, sameShape):
		if allAlike(r.base, sameKind) && !sameKind(before, after) {
			return nil, true
		}
		return &chance{at, "varies between BASE's own repeats, so it cannot show that the twins differ"}, false
	case sameShape(before, after):
		for _, part := range partsOf(before) {
			inner, certain := r.at(part).explain(at.Child(part), trial)
			if certain {
				return nil, true
			}
			first = cmp.Or(first, inner)
		}
		return first, false
	}
	shownSteady := len(r.base) > 1 && allAlike(r.head, sameShape)
	key := at.Parts[len(at.Parts)-1].Key
	if shownSteady || equal(observe.WithoutIncidentals(key, before), observe.WithoutIncidentals(key, after)) == no {
		return nil, true
	}
	return &chance{at, "differs only in what looks like a time, a duration or a generated ID, and there are too few repeats to show it steady"}, false
}

func (r repeats) at(part config.Part) repeats {
	pick := func(values []any) (picked []any) {
		for _, value := range values {
			picked = append(picked, dataOf(observe.Within(value, []config.Part{part})))
		}
		return picked
	}
	return repeats{pick(r.base), pick(r.head)}
}

func allAlike(values []any, alike func(a, b any) bool) bool {
	return !slices.ContainsFunc(values[1:], func(value any) bool { return !alike(values[0], value) })
}

func sameKind(a, b any) bool { return fmt.Sprintf("%T", a) == fmt.Sprintf("%T", b) }

// sameShape compares objects by their keys, lists by their lengths, and the rest by value.
func sameShape(a, b any) bool {
	switch a.(type) {
	case map[string]any, []any:
		return sameKind(a, b) && slices.Equal(partsOf(a), partsOf(b))
	default:
		return equal(a, b) != no
	}
}

func partsOf(data any) (parts []config.Part) {
	switch data := data.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(data)) {
			parts = append(parts, config.Part{Key: key})
		}
	case []any:
		for i := range data {
			parts = append(parts, config.Part{Index: i, IsIndex: true})
		}
	}
	return parts
}

func howToLeaveOut(at config.Path, preserved string) string {
	if len(at.Parts) == 1 || at.String() == preserved {
		return fmt.Sprintf("Leave out the text that varies with `except: {text: [PATTERN]}`, or list other paths than %s under `preserves`.", preserved)
	}
	// Without its indexes, a field is left out of every item.
	field := config.Path{Step: at.Step}
	for i, part := range at.Parts {
		if !part.IsIndex || i == len(at.Parts)-1 {
			field.Parts = append(field.Parts, part)
		}
	}
	return fmt.Sprintf("Leave it out with `except: {fields: [%q]}` beside `preserves`.", field)
}
