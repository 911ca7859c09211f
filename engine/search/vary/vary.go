// Package vary makes new inputs of old ones, and smaller inputs of large ones.
// It keeps each value's type, and is a pure function of its seed.
package vary

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"certus/engine/lang/call"
)

// Limits on a varied value.
const (
	maxText  = 2000
	maxItems = 40
	// maxRepeats is about how often a part of a text may be repeated.
	maxRepeats = 12
	// maxEffort bounds the steps of making up one text.
	maxEffort = 2000
)

// Varier is not safe for concurrent use.
type Varier struct {
	*rand.Rand
	words *Words
	// known holds the values that tests use, and their parts, by kind.
	known  map[call.Kind][]call.Value
	effort int
}

// New returns a varier that draws on a change's constants.
func New(seed uint32, words *Words) *Varier {
	return &Varier{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), words: words, known: map[call.Kind][]call.Value{}}
}

func (v *Varier) spend() bool {
	v.effort++
	return v.effort < maxEffort
}

func pick[T any](v *Varier, from []T) T { return from[v.IntN(len(from))] }

// oneOf performs one of some ways to do a thing.
func oneOf[T any](v *Varier, ways ...func() T) T { return pick(v, ways)() }

// Learn notes values that a test uses, which may stand in for others of their kind.
func (v *Varier) Learn(values []call.Value) {
	for _, value := range values {
		v.known[value.Kind] = append(v.known[value.Kind], value)
		v.Learn(value.Items)
	}
}

// Vary alters one or a few values of an input. seeds holds those that the tests give the same call.
func (v *Varier) Vary(input []call.Value, seeds [][]call.Value) []call.Value {
	input = slices.Clone(input)
	for more := len(input) > 0; more; more = v.IntN(3) == 0 {
		hole := v.IntN(len(input))
		if input[hole].Kind == call.Switch {
			hole = v.IntN(len(input)) // Leaving steps out is mostly for shrinking.
		}
		if len(seeds) > 1 && v.IntN(10) == 0 {
			input[hole] = pick(v, seeds)[hole]
			continue
		}
		largest := 0.0
		for _, seed := range seeds {
			largest = max(largest, magnitude(seed[hole]))
		}
		input[hole] = v.value(input[hole], largest)
	}
	return input
}

func magnitude(value call.Value) (largest float64) {
	if n, err := strconv.ParseFloat(value.Text, 64); err == nil && (value.Kind == call.Int || value.Kind == call.Float) && !math.IsNaN(n) && !math.IsInf(n, 0) {
		return math.Abs(n)
	}
	for _, item := range value.Items {
		largest = max(largest, magnitude(item))
	}
	return largest
}

// value alters a value. largest is the largest number that tests have in its place.
func (v *Varier) value(old call.Value, largest float64) call.Value {
	value := old
	switch old.Kind {
	case call.Bool, call.Switch:
		value.Text = strconv.FormatBool(!old.IsOn())
	case call.Int, call.Float:
		value = v.number(old, largest)
	case call.String, call.Bytes:
		v.effort = 0
		value.Text = strings.ToValidUTF8(v.text(old.Text), "")
	case call.List, call.Tuple, call.Set:
		value.Items = v.items(slices.Clone(old.Items), largest, old.Kind == call.Tuple)
	case call.Map:
		value.Items = v.entries(slices.Clone(old.Items), largest)
	}
	if !value.Valid() || len(value.Text) > maxText || len(value.Items) > max(maxItems, len(old.Items)) {
		return old
	}
	return value
}

// like returns a value of the same kind from some test.
func (v *Varier) like(value call.Value) call.Value {
	if len(v.known[value.Kind]) == 0 {
		return value
	}
	return pick(v, v.known[value.Kind])
}

func (v *Varier) constant() float64 {
	if len(v.words.numbers) == 0 {
		return pick(v, []float64{2, 10, 60, 1000, 1024})
	}
	return pick(v, v.words.numbers)
}

// number stays within sight of the tests' numbers and the change's. A far larger one is often a size, and only exhausts memory.
func (v *Varier) number(old call.Value, largest float64) call.Value {
	if whole, ok := new(big.Int).SetString(old.Text, 10); ok && old.Kind == call.Int && v.IntN(5) == 0 {
		if len(v.words.limits) > 0 && v.IntN(2) == 0 {
			return call.Value{Kind: call.Int, Text: whole.Add(pick(v, v.words.limits), big.NewInt(v.Int64N(3)-1)).String()}
		}
		return call.Value{Kind: call.Int, Text: whole.Add(whole, big.NewInt(v.Int64N(7)-3)).String()}
	}
	n, _ := strconv.ParseFloat(old.Text, 64)
	limit := max(1000*largest, 1100)
	for _, c := range v.words.numbers {
		limit = max(limit, 2*c)
	}
	power := func() float64 {
		base := pick(v, []float64{2, 10, 10, max(v.constant(), 2)})
		return math.Pow(base, math.Round(v.Float64()*math.Log(limit)/math.Log(base)))
	}
	n = oneOf(v,
		func() float64 { return pick(v, []float64{0, 1, -1, 2, -2}) },
		func() float64 { return v.constant() + float64(v.IntN(3)-1) },
		func() float64 { return v.constant()/max(v.constant(), 1) + float64(v.IntN(3)-1) },
		func() float64 { return v.constant()*v.constant() + float64(v.IntN(3)-1) },
		func() float64 { return power() + float64(v.IntN(3)-1) },
		// Just short of a round number is where rounding carries.
		func() float64 { return power() * (1 - 5*math.Pow10(-1-v.IntN(7))) },
		func() float64 { return math.Pow(limit, v.Float64()) },
		func() float64 { return -n },
		func() float64 { return n * pick(v, []float64{0.1, 0.5, 2, 10}) },
		func() float64 { return n + pick(v, []float64{-1, 1, -0.5, 0.5, -0.05, 0.05}) },
		func() float64 { return float64(v.IntN(20)) },
		func() float64 { return magnitude(v.like(old)) },
	)
	switch {
	case !(math.Abs(n) <= limit) || math.IsInf(n, 0):
		return old
	case old.Kind == call.Int:
		whole, _ := big.NewFloat(math.Round(n)).Int(nil)
		return call.Value{Kind: call.Int, Text: whole.String()}
	default:
		n, _ = strconv.ParseFloat(strconv.FormatFloat(n, 'g', 9, 64), 64)
		return call.FloatOf(n)
	}
}

var edgeTexts = []string{" ", ".", "/", "-", "_", ",", ":", "0", "1", "a", "A", "\n", "\t", `\`, "%", "+", "=", "?", "#", "&", "@", "*", "'", `"`, "(", ")", "é", "..", "00"}

// word returns something to put in a text.
func (v *Varier) word() string {
	switch n := v.IntN(10); {
	case n < 4 && len(v.words.texts) > 0:
		return pick(v, v.words.texts)
	case n < 6 && len(v.words.patterns) > 0:
		var out strings.Builder
		v.sample(&out, pick(v, v.words.patterns))
		return out.String()
	case n < 8:
		return pick(v, edgeTexts)
	default:
		return pick(v, append(piece.FindAllString(v.like(call.Value{Kind: call.String}).Text, maxWords), ""))
	}
}

// text edits a text by its words and marks, or now and then by its characters.
func (v *Varier) text(old string) string {
	parts := piece.FindAllString(old, -1)
	if v.IntN(4) == 0 {
		parts = strings.Split(old, "")
	}
	if len(parts) == 0 {
		parts = []string{""}
	}
	i := v.IntN(len(parts))
	before, at, after := strings.Join(parts[:i], ""), parts[i], strings.Join(parts[i+1:], "")
	other := v.like(call.Value{Kind: call.String}).Text
	return oneOf(v,
		func() string { return before + v.word() + at + after },
		func() string { return before + v.word() + at + after },
		func() string { return before + v.word() + after },
		func() string { return before + v.word() + after },
		func() string { return v.word() + old },
		func() string { return old + v.word() },
		func() string { return pick(v, []string{v.word(), v.word(), ""}) },
		func() string { return before + after },
		func() string { return pick(v, []string{before, before + at, at + after}) },
		func() string { return before + at + strings.Join(parts[max(i-v.IntN(2), 0):], "") },
		func() string { return before + pick(v, []string{strings.ToUpper(at), strings.ToLower(at)}) + after },
		func() string {
			return pick(v, []string{other, before + other[v.IntN(len(other)+1):], old + " " + other})
		},
		func() string { return v.digits(parts) },
		// Limits on size and depth are met by more of the same.
		func() string {
			return before + strings.Repeat(pick(v, []string{at, at + after}), 2+v.IntN(maxRepeats)) + after
		},
	)
}

// digits alters one of the numbers within a text.
func (v *Varier) digits(parts []string) string {
	for _, i := range v.Perm(len(parts)) {
		if n := (call.Value{Kind: call.Int, Text: parts[i]}); n.Valid() {
			parts[i] = pick(v, []string{"0" + n.Text, v.number(n, math.MaxInt32).Text, v.number(n, magnitude(n)).Text})
			break
		}
	}
	return strings.Join(parts, "")
}

// items edits a collection. A tuple is more often a record, whose length matters.
func (v *Varier) items(items []call.Value, largest float64, isTuple bool) []call.Value {
	if len(items) == 0 {
		return slices.Clone(v.like(call.Value{Kind: call.List}).Items)
	}
	i, j := v.IntN(len(items)), v.IntN(len(items))
	if v.IntN(2) == 0 || isTuple && v.IntN(2) == 0 {
		items[i] = v.value(items[i], largest)
		return items
	}
	return oneOf(v,
		func() []call.Value { return slices.Delete(items, i, i+1) },
		func() []call.Value { return items[:i] },
		func() []call.Value { return slices.Insert(items, j, items[i]) },
		func() []call.Value { return slices.Insert(items, j, v.like(items[i])) },
		func() []call.Value { return append(items, v.value(items[i], largest)) },
		func() []call.Value { items[i], items[j] = items[j], items[i]; return items },
	)
}

// entries edits a map. It adds only keys that the change reads or that another test has.
func (v *Varier) entries(items []call.Value, largest float64) []call.Value {
	if len(items) > 0 && v.IntN(3) > 0 {
		i := v.IntN(len(items)/2) * 2
		if v.IntN(5) == 0 {
			return slices.Delete(items, i, i+2)
		}
		items[i+1] = v.value(items[i+1], largest)
		return items
	}
	entry := v.like(call.Value{Kind: call.Map}).Items
	if len(v.words.keys) > 0 && (len(entry) == 0 || v.IntN(3) == 0) {
		entry = []call.Value{{Kind: call.String, Text: pick(v, v.words.keys)}, {Kind: call.Bool, Text: strconv.FormatBool(v.IntN(2) == 0)}}
	}
	if len(entry) == 0 {
		return items
	}
	entry = entry[v.IntN(len(entry)/2)*2:][:2]
	for pair := range slices.Chunk(items, 2) {
		if pair[0].Equal(entry[0]) {
			return items
		}
	}
	return append(items, entry...)
}
