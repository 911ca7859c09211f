package scaffold

import (
	"bytes"
	_ "embed"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"certus/config"
)

//go:embed claim.yaml.in
var claimText string

var claimTemplate = template.Must(template.New("claim").Funcs(template.FuncMap{"quote": strconv.Quote, "join": strings.Join}).Parse(claimText))

// claimFit is what a drafted claim takes from env.yaml.
type claimFit struct {
	Schema string
	// Services holds those with a port.
	Services           []string
	Datastore, Fixture string
	Kind               config.DatastoreKind
}

// Claim drafts a claim for an author to fill in. It is valid as it stands, and
// does not hold until it is edited. Schema is the JSON Schema's path from the file.
func Claim(env *config.Env, schema string) ([]byte, error) {
	fit := claimFit{Schema: schema, Datastore: firstKey(env.Datastores), Fixture: firstKey(env.Fixtures)}
	fit.Kind = env.Datastores[fit.Datastore].Kind
	// What starts last is what users call, and what starts before it serves that.
	for _, name := range slices.Backward(env.StartOrder()) {
		if env.Services[name].Port != 0 {
			fit.Services = append(fit.Services, name)
		}
	}
	var text bytes.Buffer
	err := claimTemplate.Execute(&text, fit)
	return text.Bytes(), err
}

func firstKey[V any](m map[string]V) string {
	if len(m) == 0 {
		return ""
	}
	return slices.Min(slices.Collect(maps.Keys(m)))
}
