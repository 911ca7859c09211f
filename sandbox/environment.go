package sandbox

import (
	"maps"
	"slices"
	"strings"

	"certus/config"
	"certus/sandbox/datastore"
	"certus/sandbox/lifecycle"
	"certus/sandbox/wire"
)

// Certificate bundles in a guest. The first adds the host's roots, for
// provisioning; after that only fixtures answer, and one root loads far faster.
const (
	provisioningRoots = "/etc/ssl/certs/ca-certificates.crt"
	fixtureRoot       = "/etc/certus/fixtures.pem"
)

// Variables is an environment.
type Variables map[string]string

func (v Variables) with(more ...map[string]string) Variables {
	merged := maps.Clone(v)
	for _, m := range more {
		maps.Copy(merged, m)
	}
	return merged
}

func (v Variables) list() []string {
	list := make([]string, 0, len(v))
	for _, name := range slices.Sorted(maps.Keys(v)) {
		list = append(list, name+"="+v[name])
	}
	return list
}

// systemVariables is the environment of Certus's own commands: the image's, if any.
func systemVariables(image []string) Variables {
	v := Variables{"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8", "HOME": "/tmp"}
	for _, entry := range image {
		name, value, _ := strings.Cut(entry, "=")
		v[name] = value
	}
	return v
}

// appVariables is what every command of the repository starts from.
func appVariables(image []string, roots string) Variables {
	v := systemVariables(image).with(Variables{
		"HOME": wire.Home, "USER": "certus", "LOGNAME": "certus", "CI": "true", "PYTHONUNBUFFERED": "1",
		// The application cannot write outside its home and workspace.
		"NPM_CONFIG_PREFIX": wire.Home + "/.local", "NPM_CONFIG_UPDATE_NOTIFIER": "false",
	})
	v["PATH"] = wire.Home + "/.local/bin:" + v["PATH"]
	for _, name := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"} {
		v[name] = roots
	}
	return v
}

// expand fills in references to datastores, which the configuration has checked.
func expand(values map[string]string, stores []datastore.Store) Variables {
	expanded := Variables{}
	for name, value := range values {
		expanded[name], _ = config.Expand(value, func(ref string) (string, error) {
			for _, s := range stores {
				if field, ok := strings.CutPrefix(ref, "datastores."+s.Name+"."); ok {
					return s.Field(field), nil
				}
			}
			return "${" + ref + "}", nil
		})
	}
	return expanded
}

// literals are the variables whose values env.yaml gives.
func literals(env *config.Env) map[string]string {
	values := map[string]string{}
	for name, v := range env.Env {
		if !v.Required {
			values[name] = v.Value
		}
	}
	return values
}

// Grants is what the operator supplies to a repository.
type Grants struct {
	Variables, Secrets map[string]string
	// Fork says that the change comes from a fork, which is given no secret.
	Fork bool
}

// contract lists the variables that env.yaml asks for, and who supplied each.
func (g Grants) contract(env *config.Env) []lifecycle.Variable {
	var list []lifecycle.Variable
	for _, name := range slices.Sorted(maps.Keys(env.Env)) {
		v := lifecycle.Variable{Name: name, Required: env.Env[name].Required}
		if _, supplied := g.Variables[name]; !v.Required {
			v.Source = "env.yaml"
		} else if supplied {
			v.Source = "operator"
		}
		list = append(list, v)
	}
	for _, name := range slices.Sorted(maps.Keys(env.Secrets)) {
		_, source := g.secret(name, env.Secrets[name])
		list = append(list, lifecycle.Variable{Name: name, Required: env.Secrets[name].Fallback == nil, Secret: true, Source: source})
	}
	return list
}

func (g Grants) secret(name string, s config.Secret) (value, source string) {
	if value, granted := g.Secrets[name]; granted && !g.Fork {
		return value, "operator"
	}
	if s.Fallback != nil {
		return *s.Fallback, "fallback"
	}
	return "", ""
}

// required gives the values of the variables that the operator must supply.
func (g Grants) required(env *config.Env) (Variables, error) {
	values := Variables{}
	for _, name := range slices.Sorted(maps.Keys(env.Env)) {
		if !env.Env[name].Required {
			continue
		}
		value, supplied := g.Variables[name]
		if !supplied {
			return nil, Blocked(lifecycle.MissingVariable, env.Env[name].Line, "the required variable %s was not supplied", name)
		}
		values[name] = value
	}
	return values, nil
}

// leases gives each named process its secrets.
func (g Grants) leases(env *config.Env) (map[string]Variables, error) {
	leases := map[string]Variables{}
	for _, name := range slices.Sorted(maps.Keys(env.Secrets)) {
		s := env.Secrets[name]
		value, source := g.secret(name, s)
		switch {
		case source == "" && g.Fork:
			return nil, Blocked(lifecycle.SecretWithheld, s.Line, "the secret %s is withheld from forks, and has no fallback", name)
		case source == "":
			return nil, Blocked(lifecycle.MissingSecret, s.Line, "the secret %s was not granted, and has no fallback", name)
		}
		for _, process := range s.Services {
			if leases[process] == nil {
				leases[process] = Variables{}
			}
			leases[process][name] = value
		}
	}
	return leases, nil
}
