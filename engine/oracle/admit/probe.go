package admit

import (
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math/big"
	"reflect"
	"slices"
	"strings"

	"certus/engine/oracle/builtin"
	"certus/engine/oracle/observe"
	"certus/engine/record"
)

// Probe tries a program on altered copies of real evidence. Naming an input is
// not using it: each must move a measurement, and something must keep the
// program from being satisfied. base is BASE's values, or nil if it lacks one.
//
// Every copy is tried whatever the answers, so a caller can collect them first.
func Probe(inputs []string, values, base []any, try func([]any) record.Reading) error {
	original := try(values)
	canRefute := base != nil && try(base).Outcome == record.Refuted
	var unused []string
	for i, input := range inputs {
		used := false
		others := []any{shift.apply(values[i]), blank.apply(values[i]), sink.apply(values[i])}
		if base != nil {
			others = append(others, base[i])
		}
		for _, other := range others {
			altered := slices.Clone(values)
			altered[i] = other
			reading := try(altered)
			// A crash shows that the input is read, but not that it can ever refute.
			used = used || !reflect.DeepEqual(reading, original)
			canRefute = canRefute || reading.Outcome == record.Refuted
		}
		if !used {
			unused = append(unused, input)
		}
	}
	switch {
	case original.Outcome == record.Unreadable:
		return nil
	case len(unused) > 0:
		return fmt.Errorf("the oracle measures the same whatever %s holds", strings.Join(unused, " or "))
	case !canRefute && original.Outcome == record.Satisfied:
		return errors.New("the oracle is satisfied by BASE, by HEAD and by altered evidence alike")
	}
	return nil
}

// alteration changes values and keeps their types, so that a program cannot
// pass for sensitive by failing to parse.
type alteration int

const (
	shift alteration = iota // numbers up, text longer, lists longer
	blank                   // zero and empty
	sink                    // numbers down, text and lists reversed
)

func (a alteration) apply(value any) any {
	switch value := value.(type) {
	case bool:
		return !value
	case json.Number:
		f, _ := value.Float64()
		n, _ := big.NewFloat(max(min(f, 1e15), -1e15)).Int64()
		return json.Number(fmt.Sprint([]int64{max(n, -n)*2 + 1009, 0, -max(n, -n) - 1009}[a]))
	case string:
		return a.text(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = a.apply(item)
		}
		if a == sink {
			slices.Reverse(items)
		}
		longer := append(slices.Clone(items), items...)
		if len(items) == 0 {
			longer = []any{map[string]any{}}
		}
		return [][]any{longer, {}, items}[a]
	case map[string]any:
		object := make(map[string]any, len(value))
		for key, item := range value {
			object[key] = a.apply(item)
		}
		return object
	default:
		return "altered"
	}
}

func (a alteration) text(text string) string {
	if decoded, err := builtin.DecodeImage(text); err == nil {
		return a.image(decoded)
	}
	if data, err := observe.Decode(text); err == nil {
		return string(observe.JSON(a.apply(data)))
	}
	reversed := []rune(text)
	slices.Reverse(reversed)
	return []string{text + text + "altered\n", "", string(reversed)}[a]
}

func (a alteration) image(source image.Image) string {
	bounds := source.Bounds()
	if a == shift {
		bounds.Max = bounds.Max.Add(image.Pt(1, 1))
	}
	altered := image.NewNRGBA(bounds)
	for y := bounds.Min.Y; y < bounds.Max.Y; y++ {
		for x := bounds.Min.X; x < bounds.Max.X; x++ {
			c := color.NRGBAModel.Convert(source.At(x, y)).(color.NRGBA)
			altered.SetNRGBA(x, y, []color.NRGBA{c, {A: 255}, {^c.R, ^c.G, ^c.B, 255}}[a])
		}
	}
	var out strings.Builder
	_ = png.Encode(&out, altered) // a builder takes any image with an area
	return out.String()
}
