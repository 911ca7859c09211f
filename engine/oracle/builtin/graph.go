package builtin

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/oracle/observe"
	"certus/engine/record"
)

// Type is what flows along an edge of a measurement graph.
type Type string

// The types. Data is any JSON value.
const (
	Text   Type = "text"
	Data   Type = "data"
	Items  Type = "items"
	Number Type = "number"
	Image  Type = "image"
)

// Primitive turns one value into another.
type Primitive struct {
	Name    string
	In, Out Type
	// Key is the operand's key that asks for it. One with no key is a conversion,
	// which the solver may use wherever it fits.
	Key   string
	apply func(value any, argument json.RawMessage) (any, error)
}

// Test is a primitive that ends a graph.
type Test struct {
	Name string
	// To is empty for a test of one operand.
	Of, To Type
	// Key names the test's argument, and Optional says that it may be left out.
	Key      string
	Optional bool
	decide   func(of, to any, argument json.RawMessage) (holds bool, measured any, err error)
}

// Graph is two chains of primitives that meet in a test.
type Graph struct {
	Of   Chain  `json:"of"`
	To   *Chain `json:"to,omitempty"`
	Test Node   `json:"test"`
	// Tentative marks a graph over steps that Certus added. If they do not work
	// on HEAD, that is not the change's fault.
	Tentative bool `json:"tentative,omitempty"`
}

// Chain is an observation or a literal, and the primitives applied to it.
type Chain struct {
	Observe string          `json:"observe,omitempty"`
	Value   json.RawMessage `json:"value,omitempty"`
	Through []Node          `json:"through,omitempty"`
	Gives   Type            `json:"gives"`
}

// Node is one use of a primitive.
type Node struct {
	Primitive string          `json:"primitive"`
	Argument  json.RawMessage `json:"argument,omitempty"`
}

// GapError is evidence that cannot bear a measurement. Any other error from a
// primitive is a recorded value of the wrong form, which refutes.
type GapError struct {
	Gap record.Gap
	Why string
}

func (e *GapError) Error() string { return e.Why }

var errHidden = &GapError{Why: hiddenReason("the measurement")}

func (c Chain) String() string {
	name := c.Observe + string(c.Value)
	for _, node := range c.Through {
		if !strings.HasPrefix(node.Primitive, "as_") {
			name = fmt.Sprintf("%s(%s)", node.Primitive, strings.TrimSuffix(name+", "+string(node.Argument), ", "))
		}
	}
	return name
}

// follow computes a chain. It returns false once it has noted why it cannot.
func (s *sheet) follow(c Chain, e observe.Twin, expected string, comparand bool) (any, bool) {
	literal, _ := observe.Decode(string(c.Value))
	source := found(literal)
	if c.Observe != "" {
		source = s.look(e, c.Observe)
	}
	if source.State != observe.Found {
		s.note(c.Observe, source, expected, no)
		return nil, false
	}
	value, catalogue := source.Data, Primitives()
	for _, node := range c.Through {
		i := slices.IndexFunc(catalogue, func(p Primitive) bool { return p.Name == node.Primitive })
		if i < 0 {
			s.gap("this version of Certus has no primitive " + node.Primitive)
			return nil, false
		}
		var err error
		value, err = catalogue[i].apply(value, node.Argument)
		switch {
		case err == nil:
			continue
		case errors.Is(err, errNotImage) && !source.StepFailed:
			err = &GapError{record.GapWrongCapture, c.Observe + " is not a PNG, JPEG or GIF image"}
		case errors.Is(err, errOutside) && comparand:
			err = &GapError{record.GapComparand, "the region reaches outside " + c.Observe}
		}
		s.fail(c.String(), source, expected, err)
		return nil, false
	}
	return value, true
}

func (s *sheet) fail(name string, v observe.Value, expected string, err error) {
	if gap, ok := errors.AsType[*GapError](err); ok {
		s.gap(clip(gap.Why))
		s.Gap = gap.Gap
		return
	}
	s.note(name, v, fmt.Sprintf("%s (%v)", expected, err), no)
}

func (s *sheet) measure(g Graph, e observe.Twin) {
	expected, toType := strings.ReplaceAll(g.Test.Primitive, "_", " "), Type("")
	if g.To != nil {
		expected, toType = expected+": "+g.To.String(), g.To.Gives
	}
	catalogue := Tests()
	i := slices.IndexFunc(catalogue, func(t Test) bool { return t.Name == g.Test.Primitive && t.Of == g.Of.Gives && t.To == toType })
	if i < 0 {
		s.gap("this version of Certus has no measurement " + g.Test.Primitive)
		return
	}
	of, ok := s.follow(g.Of, e, expected, false)
	var to any
	if ok && g.To != nil {
		if to, ok = s.follow(*g.To, e, "a comparand", true); ok && toType != Image && g.To.Observe != "" {
			expected += " = " + string(Show(to))
		}
	}
	if !ok {
		return
	}
	if g.Test.Argument != nil && catalogue[i].Key == "tolerance" {
		expected += ", within " + string(g.Test.Argument)
	}
	holds, measured, err := catalogue[i].decide(of, to, g.Test.Argument)
	if err != nil {
		s.fail(g.Of.String(), found(measured), expected, err)
		return
	}
	s.note(g.Of.String(), found(measured), expected, truthOf(holds))
}

func (g Graph) read(t Twins) Readings {
	var base, head sheet
	base.measure(g, t.Base)
	head.measure(g, t.Head)
	if v := t.Head.At(g.Of.Observe); g.Tentative && (v.State != observe.Found || v.StepFailed) {
		return Readings{base.reading(), Unreadable("the experiment's step did not produce " + g.Of.Observe)}
	}
	return Readings{base.reading(), head.reading()}
}

// ParseSelect reads a path into a value, and splits it at each [*].
func ParseSelect(text string) ([][]config.Part, error) {
	var segments [][]config.Part
	for i, piece := range strings.Split(strings.TrimPrefix(text, "$"), "[*]") {
		if i == 0 && piece != "" && piece[0] != '.' && piece[0] != '[' {
			piece = "." + piece
		}
		path, err := config.ParsePath("value" + piece)
		if err != nil || path.Step != "value" {
			return nil, fmt.Errorf("select takes a path such as items[*].price, not %q", text)
		}
		segments = append(segments, path.Parts)
	}
	return segments, nil
}
