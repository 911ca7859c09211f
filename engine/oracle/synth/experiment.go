package synth

import (
	"encoding/json"
	"fmt"
	"image"
	"path"
	"regexp"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/oracle/builtin"
	"certus/engine/oracle/observe"
	"certus/engine/record"
)

// Request asks the planner for more evidence. It only ever adds to a plan, so
// the claim's other obligations read what they read before.
type Request struct {
	// Capture names files for existing steps to keep.
	Capture []observe.UncapturedError
	// Steps go at the end of the plan.
	Steps []config.Step
	// Grid is a fixture for the planner to make.
	Grid *Grid
	// Measure replaces the obligation's own, to read the new steps.
	Measure *config.Measure
}

// Grid is a PNG in which no two pixels are alike.
type Grid struct {
	Path string
	Size image.Point
}

// grid asks for the steps behind a crop to be repeated on a coordinate grid of
// the source's size. It returns nil unless it can see where the source goes in.
func (s *search) grid() *Request {
	m := s.ob.Measure
	if m == nil || m.To == nil || m.To.Region == nil || strings.HasPrefix(m.Of.Observe, record.ExperimentPrefix) {
		return nil
	}
	result, errResult := config.ParsePath(m.Of.Observe)
	source, errSource := config.ParsePath(m.To.Observe)
	facts := s.inventory()
	known := slices.IndexFunc(facts, func(f builtin.Fact) bool { return f.Path == source.String() && f.Size.X > 0 })
	if errResult != nil || errSource != nil || known < 0 || facts[known].Size.X*facts[known].Size.Y > builtin.MaxDecoded/4 {
		return nil
	}
	index := func(id string) int {
		return slices.IndexFunc(s.claim.Plan, func(step config.Step) bool { return step.ID == id })
	}
	first, last := index(source.Step), index(result.Step)
	if first < 0 || last < first {
		return nil
	}
	position := slices.IndexFunc(s.claim.Obligations, func(ob record.Obligation) bool { return ob.ID == s.ob.ID })
	c := copier{prefix: fmt.Sprintf("%s%d_", record.ExperimentPrefix, position+1)}
	request := &Request{Grid: &Grid{Size: facts[known].Size}}
	upload := s.claim.Plan[first].HTTP
	switch {
	case isFile(source):
		request.Grid.Path = c.rename(source.Parts[1].Key)
		// A step that only made the source must not make it again.
		first = min(first+1, last)
	case upload != nil && upload.BodyFile != "" && source.Parts[0].Key == "request":
		request.Grid.Path = c.rename(upload.BodyFile)
	default:
		return nil
	}
	if isFile(result) {
		result.Parts[1].Key = c.rename(result.Parts[1].Key)
	}
	if request.Steps = c.copy(s.claim.Plan[first : last+1]); request.Steps == nil {
		return nil
	}
	result.Step = c.prefix + result.Step
	if source.Step = c.prefix + source.Step; isFile(source) {
		source.Step, source.Parts[1].Key = result.Step, request.Grid.Path
	}
	for _, p := range []config.Path{source, result} {
		if isFile(p) {
			if s.claim.Plan[last].Exec == nil {
				return nil
			}
			request.Capture = append(request.Capture, observe.UncapturedError{Step: p.Step, File: p.Parts[1].Key})
		}
	}
	measure, to := *m, *m.To
	measure.Of.Observe, to.Observe, measure.To = result.String(), source.String(), &to
	request.Measure = &measure
	return request
}

func isFile(p config.Path) bool { return len(p.Parts) == 2 && p.Parts[0].Key == "files" }

// copier repeats steps under new IDs, with some of their files renamed.
type copier struct {
	prefix string
	files  []string
}

func (c *copier) rename(file string) string {
	c.files = append(c.files, path.Base(file))
	return path.Join(path.Dir(file), c.prefix+path.Base(file))
}

// copy returns nil if the steps do not name each renamed file: the copies would
// then read the old source, or leave the old result in place.
func (c *copier) copy(steps []config.Step) []config.Step {
	steps = slices.Clone(steps)
	for i, step := range steps {
		if step.Exec != nil {
			exec := *step.Exec
			exec.Files, steps[i].Exec = nil, &exec
		}
	}
	text := string(observe.JSON(steps))
	for _, file := range c.files {
		name := regexp.MustCompile(`([^\w.-])(` + regexp.QuoteMeta(file) + `[^\w.-])`)
		if !name.MatchString(text) {
			return nil
		}
		text = name.ReplaceAllString(text, "${1}"+c.prefix+"${2}")
	}
	for _, step := range steps {
		text = strings.ReplaceAll(text, "${"+step.ID+".", "${"+c.prefix+step.ID+".")
	}
	var copies []config.Step
	if json.Unmarshal([]byte(text), &copies) != nil || slices.ContainsFunc(copies, func(s config.Step) bool { return s.Until != nil }) {
		return nil
	}
	for i := range copies {
		copies[i].ID, copies[i].Line = c.prefix+copies[i].ID, 0
	}
	return copies
}
