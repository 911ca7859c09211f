package python

import (
	"path"
	"reflect"
	"regexp"
	"slices"

	"github.com/pelletier/go-toml/v2"
)

var iniSection = regexp.MustCompile(`(?ms)^\[(?:tool:)?pytest\].*?(\z|^\[)`)

// Settings moves pytest's section of a file that other tools share.
func (pytest) Settings(name string, own, other []byte) []byte {
	switch path.Base(name) {
	case "pyproject.toml":
		return withTable(own, other)
	case "setup.cfg", "tox.ini":
		ours, rest := cutSection(own)
		if theirs, _ := cutSection(other); !slices.Equal(ours, theirs) {
			return slices.Concat(rest, []byte("\n"), theirs)
		}
	}
	return own
}

func cutSection(ini []byte) (section, rest []byte) {
	at := iniSection.FindSubmatchIndex(ini)
	if at == nil {
		return nil, ini
	}
	return ini[at[0]:at[2]], slices.Concat(ini[:at[0]], ini[at[2]:])
}

func withTable(own, other []byte) []byte {
	ours := map[string]any{}
	var theirs struct{ Tool struct{ Pytest any } }
	if toml.Unmarshal(own, &ours) != nil || toml.Unmarshal(other, &theirs) != nil {
		return own // pytest will say what is wrong with it
	}
	tools, _ := ours["tool"].(map[string]any)
	if reflect.DeepEqual(tools["pytest"], theirs.Tool.Pytest) {
		return own
	}
	if tools == nil {
		tools = map[string]any{}
	}
	ours["tool"], tools["pytest"] = tools, theirs.Tool.Pytest
	merged, _ := toml.Marshal(ours) // it was read as TOML, and a nil is left out
	return merged
}

func (pytest) SharedFiles() []string { return []string{"**/{pyproject.toml,setup.cfg,tox.ini}"} }
