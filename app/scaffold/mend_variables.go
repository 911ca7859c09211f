package scaffold

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"certus/app/scaffold/triage"
	"certus/config"
)

// placeholders give a variable a value of the shape that its name suggests.
var placeholders = []struct {
	name  *regexp.Regexp
	value string
}{
	{regexp.MustCompile(`^(NODE|APP)_ENV$|ENVIRONMENT$`), "test"},
	{regexp.MustCompile(`SECRET|KEY$|TOKEN$|PASSWORD$|SALT$`), testKey},
	{regexp.MustCompile(`UR[LI]$|ORIGINS?$|ENDPOINT$`), "http://localhost:8000"},
	{regexp.MustCompile(`HOSTS?$|HOSTNAME$|DOMAIN$|SERVER$`), "localhost"},
	{regexp.MustCompile(`PORT$`), "8000"},
	{regexp.MustCompile(`EMAIL$|_FROM$`), "tests@example.org"},
	{regexp.MustCompile(`DIR$|PATH$|ROOT$|FOLDER$`), "/tmp"},
	{regexp.MustCompile(`DEBUG$|ENABLED?|^USE_|DISABLE`), "false"},
	{regexp.MustCompile(`_(MINUTES|SECONDS|DAYS|MS|SIZE|LIMIT|COUNT|TIMEOUT|TTL|ID)$`), "10"},
}

func placeholderFor(name string) string {
	for _, p := range placeholders {
		if p.name.MatchString(name) {
			return p.value
		}
	}
	return "placeholder"
}

// unsetVariables are those that an example file or CI lists, and for which the draft has no value.
func (d *draft) unsetVariables() []string {
	names := slices.Collect(maps.Keys(d.exampleVariables()))
	for _, test := range d.followed {
		names = slices.AppendSeq(names, maps.Keys(test.command.Env))
	}
	return slices.DeleteFunc(names, func(name string) bool {
		_, isSet := d.env[name]
		return isSet || !strings.Contains(name, "_") || namesMode.MatchString(name) || ciOwnVariable.MatchString(name) ||
			slices.ContainsFunc(d.suites, func(s config.Suite) bool { return s.Env[name] != "" })
	})
}

// mendVariable takes a value from a datastore, the services, the example dotenv file or the variable's name.
func (d *draft) mendVariable(c triage.Cause, stage Stage) Mend {
	if _, set := d.env[c.Name]; set {
		return Mend{}
	}
	example := d.exampleVariables()[c.Name]
	return Mend{Edit: "set " + c.Name, edit: func(d *draft) {
		if strings.HasSuffix(c.Name, "DATABASE_URL") && !d.hasDatabase() {
			d.addDatabaseByDriver()
		}
		value, connects := d.connect(c.Name, example)
		if !connects {
			value = cmp.Or(d.serviceEnv[c.Name], escapeValue(example))
		}
		if value == "" {
			value = placeholderFor(c.Name)
			d.note("The project needs %s, which is set to a placeholder.", c.Name)
		}
		d.setVariable(c.Name, value, because(c), stage)
	}}
}

// setVariable keeps a variable from setup and build if they do without it, since the world would be built again.
func (d *draft) setVariable(name, value, why string, stage Stage) {
	if stage < InService {
		d.env[name], d.comments[line{"env", name}] = value, why
		return
	}
	d.serviceEnv[name] = value
	for i := range d.suites {
		if d.suites[i].Env == nil {
			d.suites[i].Env = map[string]string{}
		}
		if _, set := d.suites[i].Env[name]; !set {
			d.suites[i].Env[name], d.comments[suiteLine(i, name)] = value, why
		}
	}
}
