package pipeline

import (
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// toxEnvironment is one of tox's, in TOML. An item of a list may be a table that says what to put in its place.
type toxEnvironment struct {
	Deps, Extras []any
	Groups       []any          `toml:"dependency_groups"`
	SetEnv       map[string]any `toml:"set_env"`
	Commands     [][]any
}

type toxTables struct {
	Legacy string         `toml:"legacy_tox_ini"`
	Base   toxEnvironment `toml:"env_run_base"`
	Env    map[string]toxEnvironment
}

// toxAsINI spells a tox.toml, or tox's part of a pyproject.toml, as a tox.ini.
func toxAsINI(text string) (ini string) {
	var file struct {
		toxTables
		Tool struct{ Tox toxTables }
	}
	_ = toml.Unmarshal([]byte(text), &file) // The draft says what is wrong with it.
	for _, tables := range []toxTables{file.toxTables, file.Tool.Tox} {
		ini += tables.Legacy + tables.Base.section("testenv")
		for name, environment := range tables.Env {
			ini += environment.section("testenv:" + name)
		}
	}
	return ini
}

func (e toxEnvironment) section(name string) (body string) {
	key := func(key string, lines []string) {
		if len(lines) > 0 {
			body += fmt.Sprintf("%s =\n  %s\n", key, strings.Join(lines, "\n  "))
		}
	}
	var variables, commands []string
	for name, value := range e.SetEnv {
		if text, ok := value.(string); ok {
			variables = append(variables, name+" = "+text)
		}
	}
	for _, words := range e.Commands {
		commands = append(commands, quoted(texts(words)))
	}
	key("deps", texts(e.Deps))
	key("extras", texts(e.Extras))
	key("dependency_groups", texts(e.Groups))
	key("setenv", variables)
	key("commands", commands)
	if body == "" {
		return ""
	}
	return "\n[" + name + "]\n" + body
}

// texts gives a list's strings, with its default for a table that stands for the user's arguments.
func texts(items []any) (list []string) {
	for _, item := range items {
		switch item := item.(type) {
		case string:
			list = append(list, item)
		case map[string]any:
			defaults, _ := item["default"].([]any)
			list = append(list, texts(defaults)...)
		}
	}
	return list
}
