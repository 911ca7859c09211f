// Package environ makes the environments of a guest's commands.
package environ

import (
	"maps"
	"slices"
	"strings"

	"certus/config"
	"certus/sandbox/datastore"
	"certus/sandbox/wire"
)

// Certificate bundles in a guest. The first adds the host's roots, for
// provisioning; after that only fixtures answer, and one root loads far faster.
const (
	ProvisioningRoots = "/etc/ssl/certs/ca-certificates.crt"
	FixtureRoot       = "/etc/certus/fixtures.pem"
)

// Variables is an environment.
type Variables map[string]string

func (v Variables) With(more ...map[string]string) Variables {
	merged := maps.Clone(v)
	for _, m := range more {
		maps.Copy(merged, m)
	}
	return merged
}

func (v Variables) List() []string {
	list := make([]string, 0, len(v))
	for _, name := range slices.Sorted(maps.Keys(v)) {
		list = append(list, name+"="+v[name])
	}
	return list
}

// System is the environment of Certus's own commands: the image's, if any.
func System(image []string) Variables {
	v := Variables{"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8", "HOME": "/tmp"}
	for _, entry := range image {
		name, value, _ := strings.Cut(entry, "=")
		v[name] = value
	}
	return v
}

// App is what every command of the repository starts from.
func App(image []string, roots string) Variables {
	v := System(image).With(Variables{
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

// Expand fills in references to datastores, which the configuration has checked.
func Expand(values map[string]string, datastores []datastore.Instance) Variables {
	expanded := Variables{}
	for name, value := range values {
		expanded[name], _ = config.Expand(value, func(ref string) (string, error) {
			for _, s := range datastores {
				if field, ok := strings.CutPrefix(ref, "datastores."+s.Name+"."); ok {
					return s.Field(field), nil
				}
			}
			return "${" + ref + "}", nil
		})
	}
	return expanded
}

// Literals are the variables whose values env.yaml gives.
func Literals(env *config.Env) map[string]string {
	values := map[string]string{}
	for name, v := range env.Env {
		if !v.Required {
			values[name] = v.Value
		}
	}
	return values
}
