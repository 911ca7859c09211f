package builtin

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"certus/config"
	"certus/engine/oracle/observe"
	"certus/engine/record"
)

// Limits on what a checker reports.
const (
	MaxOutput       = 64 << 10
	maxMeasurements = 100
)

// Case is the files that one execution of a checker is given, by name.
type Case map[string][]byte

// Digest identifies the case, so that equal evidence is read once.
func (c Case) Digest() string {
	data, _ := json.Marshal(c) // names and bytes always encode
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// Output is how one execution of a checker ended.
type Output struct {
	Stdout []byte `json:"stdout"`
	// Failure says how it ended, if not with exit code 0.
	Failure string `json:"failure,omitempty"`
}

// Checker is a bespoke program, with the means to execute it.
type Checker struct {
	Oracle record.Oracle
	Plan   []config.Step
	Run    func(Case) Output
}

// Inputs returns the value of each of an oracle's inputs, if all are whole.
func Inputs(o record.Oracle, e observe.Twin) ([]any, bool) {
	var s sheet
	return s.inputs(o, e)
}

func (s *sheet) inputs(o record.Oracle, e observe.Twin) (values []any, whole bool) {
	for _, path := range o.Inputs {
		switch v := s.look(e, path); {
		case v.State != observe.Found:
			s.note(path, v, "present", no)
		case observe.Hidden(v.Data):
			s.gap(hiddenReason(path))
		default:
			values = append(values, v.Data)
		}
	}
	return values, len(values) == len(o.Inputs)
}

// Read applies the checker to one twin.
func (c Checker) Read(e observe.Twin) record.Reading {
	var s sheet
	if values, whole := s.inputs(c.Oracle, e); whole {
		s.check(c, values)
	}
	return s.reading()
}

// Try applies the checker to values that no twin recorded.
func (c Checker) Try(values []any) record.Reading {
	var s sheet
	s.check(c, values)
	return s.reading()
}

// check derives the outcome from the measurements: a checker cannot state one.
func (s *sheet) check(c Checker, values []any) {
	files := Case{}
	for i, value := range values {
		if files[c.Oracle.Names[i]] = observe.JSON(value); isText(c.Plan, c.Oracle.Inputs[i]) {
			files[c.Oracle.Names[i]] = []byte(observe.Text(value))
		}
	}
	output := c.Run(files)
	var printed struct {
		Measurements []struct {
			Name     string          `json:"name"`
			Value    json.RawMessage `json:"value"`
			Expected string          `json:"expected"`
			Holds    *bool           `json:"holds"`
		} `json:"measurements"`
		Inconclusive string `json:"inconclusive"`
	}
	decoder := json.NewDecoder(strings.NewReader(string(output.Stdout)))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(&printed); {
	case output.Failure != "":
		s.gap(clip("the checker " + output.Failure))
	case len(output.Stdout) > MaxOutput, len(printed.Measurements) > maxMeasurements:
		s.gap(fmt.Sprintf("the checker's report passes the ceiling of %d bytes or %d measurements", MaxOutput, maxMeasurements))
	case err != nil || decoder.More():
		s.gap("the checker did not print one JSON object of measurements")
	case printed.Inconclusive != "":
		s.gap(clip("the checker could not measure: " + printed.Inconclusive))
	}
	for _, m := range printed.Measurements {
		if m.Name == "" || m.Value == nil || m.Holds == nil {
			s.gap("each of a checker's measurements needs a name, a value and holds")
		}
	}
	if s.Reason != "" {
		return
	}
	for _, m := range printed.Measurements {
		value, _ := observe.Decode(string(m.Value))
		s.note(clip(m.Name), found(value), m.Expected, truthOf(*m.Holds))
	}
}

// Try applies the expression to a value for each of Inputs.
func (x *Expression) Try(ctx context.Context, values []any) record.Reading {
	byPath := map[string]any{}
	for i, path := range x.Inputs() {
		byPath[path] = values[i]
	}
	var s sheet
	s.assert(ctx, x, func(path string) observe.Value { return found(byPath[path]) })
	return s.reading()
}
