package config

import "slices"

// maxExceptions bounds each list of an Except, which is tried on every value compared.
const maxExceptions = 50

func (e *Except) check(at place, preserves []string) {
	switch {
	case len(preserves) == 0:
		at.errorf("only preserves takes exceptions")
		return
	case len(e.Fields)+len(e.Text) == 0:
		at.errorf("leaves nothing out; give it fields or text")
	case !checkCount(at.key("fields"), len(e.Fields), maxExceptions), !checkCount(at.key("text"), len(e.Text), maxExceptions):
		return
	}
	for i, text := range e.Fields {
		field, err := ParsePath(text)
		if err != nil {
			at.key("fields").index(i).errorf("%v", err)
		} else if !slices.ContainsFunc(preserves, field.isPartOf) {
			at.key("fields").index(i).errorf("%s is not a part of anything that preserves lists", quote(text))
		}
	}
	for i, text := range e.Text {
		if pattern := checkRegexp(at.key("text").index(i), text); pattern != nil && matchesAnything(pattern) {
			at.key("text").index(i).errorf("%s matches any text; match only what varies", quote(text))
		}
	}
}

// isPartOf reports whether the path lies strictly inside another, and inside a step's result.
func (p Path) isPartOf(text string) bool {
	whole, err := ParsePath(text)
	if err != nil {
		return false
	}
	isInside := func(outer Path) bool {
		return p.Step == outer.Step && len(p.Parts) > max(1, len(outer.Parts)) && slices.Equal(p.Parts[:len(outer.Parts)], outer.Parts)
	}
	asJSON, _ := whole.AsJSON()
	return isInside(whole) || isInside(asJSON)
}

// AsJSON gives the path at which a step's body or output is read as JSON. Any
// other path is returned as it is, with false.
func (p Path) AsJSON() (Path, bool) {
	if len(p.Parts) != 1 || p.Parts[0].Key != "body" && p.Parts[0].Key != "stdout" {
		return p, false
	}
	return Path{Step: p.Step, Parts: []Part{{Key: "json"}}}, true
}
