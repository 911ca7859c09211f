package difference

import (
	"maps"
	"slices"
	"strings"

	"certus/config"
	"certus/engine/oracle/builtin"
	"certus/engine/oracle/observe"
	"certus/engine/record"
)

// Sweep is a trial of varied requests, one after another.
type Sweep struct {
	Trial int `json:"trial"`
	// Again is the trial in which BASE got them a second time, if the twins differed at all.
	Again int `json:"again,omitempty"`
	// Variants holds the IDs of each one's steps.
	Variants [][]string `json:"variants"`
}

// Place is a part of what a step showed: a path less the step's ID, and for text one of its lines.
type Place struct {
	Path string `json:"path"`
	Line string `json:"line,omitempty"`
}

// Leaf is what lies at a place. The zero Leaf is nothing.
type Leaf struct {
	// Data is the value, or the line as it was sent.
	Data any
	// Essence is its JSON without what looks like a time or a generated ID.
	Essence string
}

// maxLeaves bounds the places of one step.
const maxLeaves = 20_000

// Leaves takes apart a step's status, body, redirection, rows, changed rows and
// calls to fixtures. It returns nil if the twin did not record them.
func Leaves(twin *record.Twin, step string, blobs record.Blobs) map[Place]Leaf {
	evidence, l := observe.Steps(twin.Steps, blobs), leaves{}
	take := func(keys ...string) bool {
		at := config.Path{Step: step}
		for _, key := range keys {
			at.Parts = append(at.Parts, config.Part{Key: key})
		}
		v := evidence.Lookup(at)
		if v.State == observe.Found {
			l.add(at, keys[len(keys)-1], v.Data)
		}
		return v.State == observe.Found
	}
	if !take("status") && !take("rows") && !take("error") {
		return nil
	}
	if body, ok := evidence.At(step + ".body").Data.(string); !take("json") && ok {
		for line := range strings.Lines(body) {
			l.addLine(".body", strings.TrimSpace(line))
		}
	}
	take("headers", "location")
	take("headers", "content-type")
	take("changes")
	take("calls")
	if len(l) >= maxLeaves {
		return nil
	}
	return l
}

type leaves map[Place]Leaf

func (l leaves) addLine(path, line string) {
	if essence := observe.WithoutIncidentals("", line).(string); line != "" && !observe.Hidden(line) && len(l) < maxLeaves {
		l[Place{path, essence}] = Leaf{line, essence}
	}
}

func (l leaves) add(at config.Path, key string, data any) {
	if len(l) >= maxLeaves || len(at.Parts) >= config.MaxDepth {
		return
	}
	switch data := data.(type) {
	case map[string]any:
		for name, value := range data {
			// A fixture call's headers follow from its body, or from the client.
			isIncidental := observe.WithoutIncidentals("", name) != name || at.Parts[0].Key == "calls" && len(at.Parts) == 3 && name == "headers"
			if !isIncidental {
				l.add(at.Child(config.Part{Key: name}), name, value)
			}
		}
		if len(data) > 0 {
			return
		}
	case []any:
		for i, item := range data {
			l.add(at.Child(config.Part{Index: i, IsIndex: true}), key, item)
		}
		// A table that one twin lacks is no difference until a row changes in it.
		if len(data) > 0 || at.Parts[0].Key == "changes" && len(at.Parts) == 4 {
			return
		}
	}
	if !observe.Hidden(data) {
		l[Place{Path: config.Path{Parts: at.Parts}.String()}] = Leaf{data, string(observe.JSON(observe.WithoutIncidentals(key, data)))}
	}
}

// Comparison is what the twins showed at one step.
type Comparison struct{ Base, Head map[Place]Leaf }

// Compare takes apart both twins' results.
func Compare(t *record.Trial, step string, blobs record.Blobs) Comparison {
	return Comparison{Leaves(&t.Base, step, blobs), Leaves(&t.Head, step, blobs)}
}

// Differing lists the places at which the twins differ, less the noise.
func (c Comparison) Differing(noise Noise) (places []Place) {
	all := map[Place]Leaf{}
	maps.Copy(all, c.Base)
	maps.Copy(all, c.Head)
	for place := range all {
		was := c.Base[place].Essence
		// A text in which BASE's own lines vary cannot say which of HEAD's are new.
		isNoise := noise[place] || was == "" && noise[Place{Path: place.Path}]
		if was != c.Head[place].Essence && !isNoise {
			places = append(places, place)
		}
	}
	return places
}

// Noise holds the places at which BASE has disagreed with itself.
type Noise map[Place]bool

// Noise returns that of a sweep. What varies for one variant is noise for them all, since it may agree by chance.
func (e Evidence) Noise(s Sweep) Noise {
	noise := Noise{}
	for _, step := range slices.Concat(s.Variants...) {
		c := Comparison{Leaves(&e.trial(s.Trial).Base, step, e), Leaves(&e.trial(s.Again).Base, step, e)}
		if c.Base == nil || c.Head == nil {
			continue
		}
		for _, place := range c.Differing(nil) {
			noise[place], noise[Place{Path: place.Path}] = true, true
		}
	}
	return noise
}

// Outcome is how the twins took one variant.
type Outcome int

// The outcomes. A variant is unread if neither twin recorded all its steps, or only HEAD did.
const (
	Unread Outcome = iota
	Agreed
	Differed
	// Unanswered is one that only BASE answered.
	Unanswered
)

// Outcome compares the steps of one variant, up to the first that was not recorded.
func (n Noise) Outcome(t *record.Trial, steps []string, blobs record.Blobs) Outcome {
	for i, step := range steps {
		switch c := Compare(t, step, blobs); {
		case c.Base != nil && c.Head == nil:
			return Unanswered
		case c.Base == nil && i > 0 && isUnsent(&t.Base, step) && isUnsent(&t.Head, step):
			return Agreed // Both refused the request whose answer this one needs.
		case c.Base == nil:
			return Unread
		case len(c.Differing(n)) > 0:
			return Differed
		}
	}
	return Agreed
}

func isUnsent(twin *record.Twin, step string) bool {
	o := twin.Steps[step].Observation
	return o != nil && o.Unsent != ""
}

// Fired lists the probes that first fired during some of HEAD's steps.
func Fired(t *record.Trial, steps ...string) (probes []int) {
	for _, step := range steps {
		if o := t.Head.Steps[step].Observation; o != nil {
			probes = append(probes, o.Fired...)
		}
	}
	return probes
}

// tallySweep counts only if the variants ran changed code. A probe fires once,
// so it cannot tell which of them did so after the first.
func (e Evidence) tallySweep(j Journal, s Sweep, reached map[int]bool) (inputs int) {
	t, noise := e.trial(s.Trial), e.Noise(s)
	var nodes []int
	for _, steps := range s.Variants {
		if noise.Outcome(t, steps, e) == Agreed {
			inputs, nodes = inputs+1, append(nodes, j.Nodes(Fired(t, steps...))...)
		}
	}
	for _, node := range nodes {
		reached[node] = true
	}
	return inputs * min(len(nodes), 1)
}

// RequestProof is a place in a step's result, and the essence of what each twin has there.
type RequestProof struct {
	Step  string `json:"step"`
	Place Place  `json:"place"`
	Base  string `json:"base"`
	Head  string `json:"head"`
	// Expect and Assert are the offered claim's obligation.
	Expect []config.Expectation `json:"expect,omitempty"`
	Assert string               `json:"assert,omitempty"`
}

// Shown reports whether a trial has those answers.
func (r RequestProof) Shown(t *record.Trial, blobs record.Blobs) bool {
	c := Compare(t, r.Step, blobs)
	return c.Base != nil && c.Head != nil && r.Base != r.Head && c.Base[r.Place].Essence == r.Base && c.Head[r.Place].Essence == r.Head
}

// TellsApart reports whether the obligation holds on HEAD, and not on BASE.
func (r RequestProof) TellsApart(t *record.Trial, blobs record.Blobs) bool {
	holds := func(twin *record.Twin) bool {
		return builtin.Holds(config.Until{Expect: r.Expect, Assert: r.Assert}, observe.Steps(twin.Steps, blobs))
	}
	return (len(r.Expect) > 0 || r.Assert != "") && holds(&t.Head) && !holds(&t.Base)
}
