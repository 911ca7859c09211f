package builtin

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"certus/engine/oracle/observe"
	"certus/engine/record"
)

// Tests is the catalogue of measurements that a claim can name. A name appears
// once for each pair of types that it takes.
func Tests() []Test {
	return []Test{
		{"equal", Number, Number, "tolerance", true, within},
		{"equal", Text, Text, "", false, sameBy(equal)},
		{"equal", Items, Items, "", false, sameBy(equal)},
		{"equal", Data, Data, "", false, sameBy(equal)},
		{"equal", Text, Data, "", false, sameBy(func(a, b any) truth { return equals(spelt(a.(string)), b) })},
		{"equal", Data, Text, "", false, sameBy(func(a, b any) truth { return equals(spelt(b.(string)), a) })},
		{"equal", Items, Data, "", false, sameBy(equalItems)},
		{"equal", Data, Items, "", false, sameBy(func(a, b any) truth { return equalItems(b, a) })},
		{"at_least", Number, Number, "", false, ordered(1)},
		{"at_most", Number, Number, "", false, ordered(-1)},
		{"same_set", Items, Items, "", false, subset(true)},
		{"subset", Items, Items, "", false, subset(false)},
		{"unique", Items, "", "", false, unique},
		{"ascending", Items, "", "", false, sorted(1)},
		{"descending", Items, "", "", false, sorted(-1)},
		{"conforms", Data, "", "schema", false, conforms},
		{"same_pixels", Image, Image, "tolerance", true, samePixels},
	}
}

type decision = func(of, to any, argument json.RawMessage) (bool, any, error)

func sameBy(same func(a, b any) truth) decision {
	return func(of, to any, _ json.RawMessage) (bool, any, error) {
		result := same(of, to)
		if result == unsure {
			return false, nil, errHidden
		}
		return result == yes, of, nil
	}
}

// equalItems compares lines or matches with JSON, whose type only shows now: a
// list with all of them, and anything else with the only one.
func equalItems(items, data any) truth {
	got := items.([]any)
	want, isList := data.([]any)
	switch {
	case hiddenText(data):
		return unsure
	case !isList:
		want = []any{data}
	}
	result := truthOf(len(got) == len(want))
	for i := 0; i < len(got) && result != no; i++ {
		item := got[i]
		if text, ok := item.(string); ok {
			item = spelt(text)
		}
		result = min(result, equals(item, want[i]))
	}
	return result
}

func within(of, to any, tolerance json.RawMessage) (bool, any, error) {
	difference := new(big.Rat).Sub(ratOf(of), ratOf(to))
	return difference.Abs(difference).Cmp(ratOf(string(tolerance))) <= 0, of, nil
}

func ordered(direction int) decision {
	return func(of, to any, _ json.RawMessage) (bool, any, error) {
		return ratOf(of).Cmp(ratOf(to))*direction >= 0, of, nil
	}
}

// canonical spells equal values alike.
func canonical(v any) any {
	switch v := v.(type) {
	case json.Number:
		if r, ok := number(v); ok {
			return spell(r)
		}
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = canonical(item)
		}
		return out
	case map[string]any:
		out := make(map[string]any, len(v))
		for key, item := range v {
			out[key] = canonical(item)
		}
		return out
	}
	return v
}

func setOf(items any) map[string]bool {
	set := map[string]bool{}
	for _, item := range items.([]any) {
		set[fmt.Sprintf("%T %s", item, observe.Text(canonical(item)))] = true
	}
	return set
}

// enough refuses a list so short that the test could not have failed.
func enough(items any, least int) error {
	switch n := len(items.([]any)); {
	case observe.Hidden(items):
		return errHidden
	case n < least:
		return &GapError{record.GapDiagnostic, fmt.Sprintf("a list of length %d passes this test whatever the code does", n)}
	}
	return nil
}

func subset(both bool) decision {
	return func(of, to any, _ json.RawMessage) (bool, any, error) {
		least := 1
		if both {
			least = 0
		}
		if err := errors.Join(enough(of, least), enough(to, 0)); err != nil {
			return false, nil, err
		}
		left, right := setOf(of), setOf(to)
		for item := range left {
			if !right[item] {
				return false, of, nil
			}
		}
		return !both || len(left) == len(right), of, nil
	}
}

func unique(of, _ any, _ json.RawMessage) (bool, any, error) {
	return len(setOf(of)) == len(of.([]any)), of, enough(of, 2)
}

// sorted orders numbers by value, and anything else as text, byte by byte.
func sorted(direction int) decision {
	return func(of, _ any, _ json.RawMessage) (bool, any, error) {
		if err := enough(of, 2); err != nil {
			return false, nil, err
		}
		items := of.([]any)
		if len(setOf(of)) == 1 {
			return false, nil, &GapError{record.GapDiagnostic, "the items are all equal, so they are in every order"}
		}
		if slices.ContainsFunc(items, func(v any) bool { _, text := v.(string); _, ok := number(v); return !text && !ok }) {
			return false, nil, &GapError{record.GapShape, "only numbers and text have an order; select one field of the items"}
		}
		numeric := !slices.ContainsFunc(items, func(v any) bool { _, ok := number(v); return !ok })
		return slices.IsSortedFunc(items, func(a, b any) int {
			if !numeric {
				return direction * strings.Compare(observe.Text(a), observe.Text(b))
			}
			x, _ := number(a)
			y, _ := number(b)
			return direction * x.Cmp(y)
		}), of, nil
	}
}

// CompileSchema reads a JSON Schema that refers to nothing outside itself.
func CompileSchema(source json.RawMessage) (*jsonschema.Schema, error) {
	document, err := observe.Decode(string(source))
	if err != nil {
		return nil, err
	}
	const location = "certus:///schema.json"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(location, document); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(location)
	if err != nil {
		return nil, fmt.Errorf("the schema is invalid: %s", strings.Join(strings.Fields(err.Error()), " "))
	}
	return schema, nil
}

func conforms(of, _ any, source json.RawMessage) (bool, any, error) {
	schema, err := CompileSchema(source)
	switch {
	case err != nil:
		return false, nil, &GapError{Why: err.Error()}
	case observe.Hidden(of):
		return false, nil, errHidden
	}
	invalid, ok := errors.AsType[*jsonschema.ValidationError](schema.Validate(of))
	if !ok {
		return true, of, nil
	}
	// The validator walks maps, so only the least of its places is reproducible.
	return false, of, fmt.Errorf("it does not at %q", slices.Min(faults(invalid)))
}

func faults(e *jsonschema.ValidationError) []string {
	if len(e.Causes) == 0 {
		return []string{"/" + strings.Join(e.InstanceLocation, "/")}
	}
	var places []string
	for _, cause := range e.Causes {
		places = append(places, faults(cause)...)
	}
	return places
}
