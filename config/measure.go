package config

import (
	"encoding/json"
	"regexp"
)

// Measure names a measurement and leaves its composition to the solver.
type Measure struct {
	// That is the measurement's name, such as same_pixels or ascending.
	That string   `json:"that" config:"required"`
	Of   Operand  `json:"of" config:"required"`
	To   *Operand `json:"to,omitempty"`
	// Tolerance is the difference allowed between numbers or colour channels.
	Tolerance json.Number     `json:"tolerance,omitempty"`
	Schema    json.RawMessage `json:"schema,omitempty"`
}

// Operand is an observation or a literal, narrowed by its other fields in order.
type Operand struct {
	Observe string          `json:"observe,omitempty" config:"short"`
	Value   json.RawMessage `json:"value,omitempty"`
	Pattern string          `json:"pattern,omitempty"`
	Where   json.RawMessage `json:"where,omitempty"`
	Select  string          `json:"select,omitempty"`
	Region  *Region         `json:"region,omitempty"`
	Take    string          `json:"take,omitempty" enum:"count,sum,min,max,keys,width,height"`
}

// Region is a rectangle of an image, in pixels from its top left corner.
type Region struct {
	X      int `json:"x" range:"0,65535"`
	Y      int `json:"y" range:"0,65535"`
	Width  int `json:"width" config:"required" range:"1,65535"`
	Height int `json:"height" config:"required" range:"1,65535"`
}

func (m *Measure) validate(at place) {
	if m.Of.Value != nil {
		at.key("of").errorf("must observe something; a literal value goes under to")
	}
	if m.Tolerance != "" && m.Tolerance[0] == '-' {
		at.key("tolerance").errorf("must not be negative")
	}
}

func (o *Operand) validate(at place) {
	if (o.Observe == "") == (o.Value == nil) && !at.key("observe").silent() {
		at.errorf("needs exactly one of observe and value")
	}
	if o.Pattern != "" {
		checkRegexp(at.key("pattern"), o.Pattern)
	}
}

// MaxCheckerSource bounds a checker's source, in bytes.
const MaxCheckerSource = 64 << 10

// Checker is a program that the repository supplies as an oracle.
type Checker struct {
	Language string `json:"language" config:"required" enum:"go,python"`
	// File is a path of the repository, whose text is recorded as Source.
	File   string `json:"file,omitempty"`
	Source string `json:"source,omitempty"`
	// Inputs gives each observation path the name of the file it is put in.
	Inputs map[string]string `json:"inputs" config:"required"`
	// Packages are Debian packages, each a name or name=version.
	Packages []string `json:"packages,omitempty"`
}

var checkerPackage = regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]*[a-z0-9+](=[A-Za-z0-9.+:~-]+)?$`)

// IsCheckerPackage reports whether text can stand in Checker.Packages.
func IsCheckerPackage(text string) bool { return checkerPackage.MatchString(text) }

func (c *Checker) validate(at place) {
	at.exactlyOne("file", "source")
	checkFilled(at, "file", "source", "inputs")
	c.File = cleanPath(at.key("file"), c.File)
	for _, name := range sortedKeys(c.Inputs) {
		checkName(at.key("inputs").key(name), name)
	}
	for i, name := range c.Packages {
		if !IsCheckerPackage(name) {
			at.key("packages").index(i).errorf("expected a Debian package as name or name=version, not %s", quote(name))
		}
	}
}
