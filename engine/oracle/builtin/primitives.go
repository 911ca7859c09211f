package builtin

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/oracle/observe"
	"certus/engine/record"
)

// Primitives is the catalogue. Among equally short compositions, the solver
// takes the one whose primitives come first.
func Primitives() []Primitive {
	return []Primitive{
		{"pattern", Text, Items, "pattern", captures},
		{"where", Data, Data, "where", where},
		{"json_path", Data, Data, "select", selectPath},
		{"crop", Image, Image, "region", crop},
		{"count", Items, Number, "take", plain(func(v any) (any, error) { return spell(big.NewRat(int64(len(v.([]any))), 1)), nil })},
		{"sum", Items, Number, "take", fold(new(big.Rat), func(a, b *big.Rat) *big.Rat { return new(big.Rat).Add(a, b) })},
		{"min", Items, Number, "take", fold(nil, func(a, b *big.Rat) *big.Rat { return slices.MinFunc([]*big.Rat{a, b}, (*big.Rat).Cmp) })},
		{"max", Items, Number, "take", fold(nil, func(a, b *big.Rat) *big.Rat { return slices.MaxFunc([]*big.Rat{a, b}, (*big.Rat).Cmp) })},
		{"keys", Data, Items, "take", plain(keys)},
		{"width", Image, Number, "take", plain(func(v any) (any, error) { return json.Number(fmt.Sprint(v.(picture).area.Dx())), nil })},
		{"height", Image, Number, "take", plain(func(v any) (any, error) { return json.Number(fmt.Sprint(v.(picture).area.Dy())), nil })},

		{"parse_json", Text, Data, "", plain(parseJSON)},
		{"lines", Text, Items, "", plain(lines)},
		{"parse_number", Text, Number, "", plain(asNumber)},
		{"decode_image", Text, Image, "", plain(decodeImage)},
		{"as_items", Data, Items, "", plain(as[[]any]("a list"))},
		{"as_number", Data, Number, "", plain(asNumber)},
		{"as_text", Data, Text, "", plain(as[string]("text"))},
		{"as_data", Items, Data, "", plain(func(v any) (any, error) { return v, nil })},
		{"only_number", Items, Number, "", plain(only(asNumber))},
		{"only_text", Items, Text, "", plain(only(as[string]("text")))},
	}
}

func plain(apply func(any) (any, error)) func(any, json.RawMessage) (any, error) {
	return func(v any, _ json.RawMessage) (any, error) { return apply(v) }
}

func as[T any](what string) func(any) (any, error) {
	return func(v any) (any, error) {
		switch _, ok := v.(T); {
		case hiddenText(v):
			return nil, errHidden
		case !ok:
			return nil, errors.New("it is not " + what)
		}
		return v, nil
	}
}

func only(convert func(any) (any, error)) func(any) (any, error) {
	return func(v any) (any, error) {
		if items := v.([]any); len(items) != 1 {
			return nil, fmt.Errorf("there are %d values, not one", len(items))
		}
		return convert(v.([]any)[0])
	}
}

// spell is exact, since sums of decimals are decimals.
func spell(r *big.Rat) json.Number {
	digits, _ := r.FloatPrec()
	return json.Number(r.FloatString(digits))
}

func asNumber(v any) (any, error) {
	r, ok := number(v)
	switch _, numeric := v.(json.Number); {
	case ok:
		return spell(r), nil
	case hiddenText(v), numeric:
		return nil, errHidden
	}
	return nil, errors.New("it is not a number")
}

// ratOf reads a value of type Number.
func ratOf(v any) *big.Rat {
	if r, ok := new(big.Rat).SetString(observe.Text(v)); ok {
		return r
	}
	return new(big.Rat)
}

func parseJSON(v any) (any, error) {
	data, err := observe.Decode(v.(string))
	if err != nil && hiddenText(v) {
		return nil, errHidden
	}
	return data, err
}

func lines(v any) (any, error) {
	if hiddenText(v) {
		return nil, errHidden
	}
	if text := strings.TrimSpace(v.(string)); strings.IndexAny(text, "[{") == 0 && json.Valid([]byte(text)) {
		return nil, &GapError{record.GapShape, "the text is JSON, whose lines are not its items: observe .json"}
	}
	items := []any{}
	for line := range strings.Lines(v.(string)) {
		items = append(items, strings.TrimRight(line, "\r\n"))
	}
	return items, nil
}

// captures gives the first group of each match, or the match if it has none.
func captures(v any, argument json.RawMessage) (any, error) {
	var source string
	_ = json.Unmarshal(argument, &source) // the solver wrote it
	pattern, err := regexp.Compile(source)
	if err != nil {
		return nil, &GapError{Why: err.Error()}
	}
	if hiddenText(v) {
		return nil, errHidden
	}
	items := []any{}
	for _, match := range pattern.FindAllStringSubmatch(v.(string), -1) {
		items = append(items, match[min(1, len(match)-1)])
	}
	return items, nil
}

func where(v any, argument json.RawMessage) (any, error) {
	if _, err := as[[]any]("a list")(v); err != nil {
		return nil, err
	}
	want, _ := observe.Decode(string(argument))
	kept := []any{}
	for _, item := range v.([]any) {
		switch resembles(item, want) {
		case unsure:
			return nil, errHidden
		case yes:
			kept = append(kept, item)
		}
	}
	return kept, nil
}

func selectPath(v any, argument json.RawMessage) (any, error) {
	var text string
	_ = json.Unmarshal(argument, &text) // the solver wrote it
	segments, err := ParseSelect(text)
	if err != nil {
		return nil, &GapError{Why: err.Error()}
	}
	// A key applied to a list means that key of each item.
	if _, isList := v.([]any); isList && len(segments[0]) > 0 && !segments[0][0].IsIndex {
		segments = slices.Insert(segments, 0, nil)
	}
	values := []any{v}
	for i, parts := range segments {
		next := []any{}
		for _, value := range values {
			value, err := descend(value, parts)
			if err == nil && i < len(segments)-1 {
				_, err = as[[]any]("a list")(value)
			}
			switch {
			case err != nil:
				return nil, err
			case i < len(segments)-1:
				next = append(next, value.([]any)...)
			default:
				next = append(next, value)
			}
		}
		values = next
	}
	if len(segments) == 1 {
		return values[0], nil
	}
	return values, nil
}

func descend(value any, parts []config.Part) (any, error) {
	switch v := observe.Within(value, parts); v.State {
	case observe.Found:
		return v.Data, nil
	case observe.Missing:
		return nil, errHidden
	default:
		return nil, errors.New(v.Why)
	}
}

func keys(v any) (any, error) {
	if _, err := as[map[string]any]("an object")(v); err != nil {
		return nil, err
	}
	items := []any{}
	for _, key := range slices.Sorted(maps.Keys(v.(map[string]any))) {
		items = append(items, key)
	}
	return items, nil
}

func fold(start *big.Rat, combine func(a, b *big.Rat) *big.Rat) func(any, json.RawMessage) (any, error) {
	return plain(func(v any) (any, error) {
		total := start
		for _, item := range v.([]any) {
			n, err := asNumber(item)
			switch {
			case err != nil:
				return nil, err
			case total == nil:
				total = ratOf(n)
			default:
				total = combine(total, ratOf(n))
			}
		}
		if total == nil {
			return nil, errors.New("the list is empty")
		}
		return spell(total), nil
	})
}
