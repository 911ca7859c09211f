package twindiff

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"certus/config"
	"certus/config/shorten"
	"certus/engine/oracle/observe"
)

// absent stands for a key that an object lacks.
type absent struct{}

// samples holds the value at one path in each repeat, on each twin.
type samples struct{ base, head []any }

func (s samples) all() []any { return slices.Concat(s.base, s.head) }

func (s samples) each(pick func(any) any) samples {
	return samples{apply(s.base, pick), apply(s.head, pick)}
}

func (s samples) key(name string) samples {
	return s.each(func(object any) any {
		if value, ok := object.(map[string]any)[name]; ok {
			return value
		}
		return absent{}
	})
}

// differ reports whether BASE always shows one thing, and HEAD always another.
func (s samples) differ(view func(any) string) bool {
	base, head := apply(s.base, view), apply(s.head, view)
	return steady(base) && steady(head) && base[0] != head[0]
}

func apply[From, To any](values []From, f func(From) To) []To {
	out := make([]To, len(values))
	for i, value := range values {
		out[i] = f(value)
	}
	return out
}

func steady(views []string) bool { return len(slices.Compact(slices.Clone(views))) == 1 }

func kind(value any) string { return fmt.Sprintf("%T", value) }

func spell(value any) string {
	if value == (absent{}) {
		return "absent"
	}
	return string(observe.JSON(value))
}

// comparison collects one step's differences.
type comparison struct {
	mentions    []config.Path
	differences []string
	// coincidental is set if a difference is between so few values that chance could repeat it.
	coincidental bool
}

func (c *comparison) report(at config.Path, format string, args ...any) {
	c.differences = append(c.differences, clip(at.String())+" "+fmt.Sprintf(format, args...))
}

func (c *comparison) reportValues(at config.Path, s samples) {
	c.report(at, "is %s on BASE and %s on HEAD", clip(spell(s.base[0])), clip(spell(s.head[0])))
}

func (c *comparison) compare(at config.Path, s samples) {
	if reflect.DeepEqual(s.base, s.head) || len(at.Parts) > config.MaxDepth || c.covered(at) || slices.ContainsFunc(s.all(), isHidden) {
		return
	}
	if !steady(apply(s.all(), kind)) {
		if s.differ(kind) && !c.leadsToMention(at) {
			c.reportValues(at, s)
		}
		return
	}
	switch s.base[0].(type) {
	case map[string]any:
		c.objects(at, s)
	case []any:
		c.lists(at, s)
	default:
		c.scalars(at, s)
	}
}

func isHidden(value any) bool {
	text, ok := value.(string)
	return ok && observe.Hidden(text)
}

func (c *comparison) objects(at config.Path, s samples) {
	keys := map[string]bool{}
	for _, object := range s.all() {
		for key := range object.(map[string]any) {
			keys[key] = true
		}
	}
	switch {
	case isMessage(at):
		c.pickBodyOrJSON(at, s, keys)
	case len(at.Parts) > 0 && at.Parts[len(at.Parts)-1].Key == "headers" && isMessage(parent(at)):
		// These follow from the clock or from the body.
		for _, name := range []string{"date", "content-length", "etag", "last-modified"} {
			delete(keys, name)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if isGenerated := observe.WithoutIncidentals("", key) != key; !isGenerated {
			c.compare(at.Child(config.Part{Key: key}), s.key(key))
		}
	}
}

// isMessage reports whether the path is a step or a fixture call, whose keys Certus chose.
func isMessage(at config.Path) bool {
	return len(at.Parts) == 0 || len(at.Parts) == 3 && at.Parts[0].Key == "calls"
}

// pickBodyOrJSON drops one of the two views of a body, so that it is reported once.
func (c *comparison) pickBodyOrJSON(at config.Path, s samples, keys map[string]bool) {
	text := "body"
	if keys["stdout"] {
		text = "stdout"
	}
	alwaysJSON := !slices.Contains(apply(s.key("json").all(), kind), kind(absent{}))
	if !alwaysJSON || c.covered(at.Child(config.Part{Key: text})) {
		delete(keys, "json")
	}
	if alwaysJSON || c.leadsToMention(at.Child(config.Part{Key: "json"})) {
		delete(keys, text)
	}
}

func (c *comparison) scalars(at config.Path, s samples) {
	// One repeat cannot show what varies by itself. Only a status is trusted not to.
	isStatus := len(at.Parts) == 1 && (at.Parts[0].Key == "status" || at.Parts[0].Key == "exit_code")
	if len(s.base) == 1 && !isStatus {
		return
	}
	key := at.Parts[len(at.Parts)-1].Key
	essential := s.each(func(value any) any { return observe.WithoutIncidentals(key, value) })
	if _, isText := s.base[0].(string); isText {
		if lost, gained := changedLines(essential); len(lost)+len(gained) > 0 {
			c.reportLines(at, lost, gained)
			c.coincidental = true
			return
		}
	}
	if s.differ(spell) && essential.differ(spell) {
		c.reportValues(at, s)
		_, isNumber := s.base[0].(json.Number)
		isLarge := isNumber && min(len(spell(s.base[0])), len(spell(s.head[0]))) > 1
		c.coincidental = c.coincidental || !isLarge
	}
}

// covered reports whether an obligation reads the path or something that holds it.
func (c *comparison) covered(at config.Path) bool {
	return slices.ContainsFunc(c.mentions, func(m config.Path) bool { return hasPrefix(at, m) })
}

// leadsToMention reports whether an obligation reads the path or something in it.
func (c *comparison) leadsToMention(at config.Path) bool {
	return slices.ContainsFunc(c.mentions, func(m config.Path) bool { return hasPrefix(m, at) })
}

func hasPrefix(path, prefix config.Path) bool {
	if path.Step != prefix.Step || len(path.Parts) < len(prefix.Parts) {
		return false
	}
	for i, part := range prefix.Parts {
		isHeader := i > 0 && prefix.Parts[i-1].Key == "headers"
		if part != path.Parts[i] && (!isHeader || !strings.EqualFold(part.Key, path.Parts[i].Key)) {
			return false
		}
	}
	return true
}

func parent(at config.Path) config.Path {
	return config.Path{Step: at.Step, Parts: at.Parts[:len(at.Parts)-1]}
}

// maxQuoted is how many characters of a value a finding shows.
const maxQuoted = 80

func clip(text string) string { return shorten.Runes(text, maxQuoted) }
