package javascript

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"regexp"
	"strings"
)

// object keeps each member's text, since the order of some matters.
type object map[string]json.RawMessage

var testScript = regexp.MustCompile(`^(pre|post)?test`)

// withSettings moves Jest's and Mocha's members and the test scripts of a package.json.
func withSettings(name string, own, other []byte) []byte {
	ours, theirs := object{}, object{}
	read := func(text []byte, into *object) bool {
		return len(text) == 0 || json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), into) == nil && *into != nil
	}
	ourScripts, theirScripts := object{}, object{}
	if path.Base(name) != "package.json" || !read(own, &ours) || !read(other, &theirs) || !read(ours["scripts"], &ourScripts) || !read(theirs["scripts"], &theirScripts) {
		return own
	}
	movedScripts := ourScripts.take(theirScripts, testScript.MatchString)
	if movedRunner := ours.take(theirs, func(key string) bool { return key == "jest" || key == "mocha" }); !movedRunner && !movedScripts {
		return own
	}
	ours["scripts"], _ = json.Marshal(ourScripts) // both were read as JSON
	merged, _ := json.MarshalIndent(ours, "", "  ")
	return merged
}

// take makes the matching members as another object has them, and reports whether any differed.
func (o object) take(from object, match func(key string) bool) bool {
	meaning := func() (value any) {
		text, _ := json.Marshal(o)
		_ = json.Unmarshal(text, &value)
		return value
	}
	before := meaning()
	maps.DeleteFunc(o, func(key string, _ json.RawMessage) bool { return match(key) })
	for key, value := range from {
		if match(key) {
			o[key] = value
		}
	}
	return !reflect.DeepEqual(before, meaning())
}

func (node) Settings(name string, own, other []byte) []byte  { return withSettings(name, own, other) }
func (jest) Settings(name string, own, other []byte) []byte  { return withSettings(name, own, other) }
func (mocha) Settings(name string, own, other []byte) []byte { return withSettings(name, own, other) }

// Settings moves Vite's configuration whole: it is a program, with no section to cut out.
func (vitest) Settings(name string, own, other []byte) []byte {
	if strings.HasPrefix(path.Base(name), "vite.config.") && other != nil {
		return other
	}
	return withSettings(name, own, other)
}

func (node) SharedFiles() []string   { return []string{"**/package.json"} }
func (jest) SharedFiles() []string   { return []string{"**/package.json"} }
func (mocha) SharedFiles() []string  { return []string{"**/package.json"} }
func (vitest) SharedFiles() []string { return []string{"**/package.json", "**/vite.config.*"} }
