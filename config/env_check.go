package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Limits on env.yaml.
const (
	MaxServices   = 64
	MaxDatastores = 16
	MaxFixtures   = 64
	MaxSuites     = 64
	minMemory     = 256 << 20
	minDisk       = 1 << 30
)

// ParseEnv reads an env.yaml. file is only used in messages.
func ParseEnv(file string, data []byte) (*Env, error) { return parse(file, data, &Env{}) }

// StartOrder lists the services so that each follows those it depends on, and
// otherwise as the file has them.
func (e *Env) StartOrder() []string {
	order, _ := e.sortServices()
	return order
}

// sortServices also returns the dependency cycles, each from a name back to it.
func (e *Env) sortServices() (order []string, cycles [][]string) {
	var visit func(name string, trail []string)
	visit = func(name string, trail []string) {
		service, declared := e.Services[name]
		if !declared || slices.Contains(order, name) {
			return
		}
		if start := slices.Index(trail, name); start >= 0 {
			cycles = append(cycles, append(slices.Clone(trail[start:]), name))
			return
		}
		for _, dependency := range service.DependsOn {
			visit(dependency, append(trail, name))
		}
		order = append(order, name)
	}
	names := sortedKeys(e.Services)
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(e.Services[a].Line, e.Services[b].Line) })
	for _, name := range names {
		visit(name, nil)
	}
	return order, cycles
}

func (e *Env) validate(at place) {
	if !checkCount(at.key("services"), len(e.Services), MaxServices) ||
		!checkCount(at.key("datastores"), len(e.Datastores), MaxDatastores) ||
		!checkCount(at.key("fixtures"), len(e.Fixtures), MaxFixtures) ||
		!checkCount(at.key("tests"), len(e.Tests), MaxSuites) {
		return
	}
	for _, name := range sortedKeys(e.Datastores) {
		checkName(at.key("datastores").key(name), name)
		lacksVector := e.Image.Debian == "bullseye" || e.Image.Debian == "bookworm"
		if i := slices.Index(e.Datastores[name].Extensions, "vector"); i >= 0 && lacksVector {
			at.key("datastores").key(name).key("extensions").index(i).errorf("Debian %s has no pgvector; set image.debian to trixie", e.Image.Debian)
		}
		nothingSupplies := e.Datastores[name].Image == "" && e.Image.Debian != "" && len(e.Setup.Run) == 0
		if e.Datastores[name].Kind == MongoDB && nothingSupplies {
			at.key("datastores").key(name).errorf("Debian has no MongoDB server; add an image that has it, as in `image: mongo:8.0`, or have setup put mongod in ~/.local/bin")
		}
	}
	for _, name := range sortedKeys(e.Env) {
		checkVariable(at.key("env").key(name), name, e.Env[name].Value)
		e.checkReferences(at, at.key("env").key(name), e.Env[name].Value)
	}
	for i, suite := range e.Tests {
		for _, name := range sortedKeys(suite.Env) {
			e.checkReferences(at, at.key("tests").index(i).key("env").key(name), suite.Env[name])
		}
	}
	e.checkSecrets(at)
	e.checkFixtures(at.key("fixtures"))
	e.checkServices(at)
}

// checkReferences checks the ${datastores.NAME.FIELD} in a variable's value.
func (e *Env) checkReferences(root, at place, value string) {
	if root.key("datastores").silent() {
		return
	}
	if _, err := Expand(value, func(ref string) (string, error) { return "", e.checkReference(ref) }); err != nil {
		at.errorf("%v", err)
	}
}

func (e *Env) checkReference(ref string) error {
	parts := strings.Split(ref, ".")
	if len(parts) != 3 || parts[0] != "datastores" {
		return fmt.Errorf("expected ${datastores.NAME.FIELD}, not %s; write $${ for a literal ${", quote("${"+ref+"}"))
	}
	db, ok := e.Datastores[parts[1]]
	if !ok {
		return errors.New(unknown("datastore", parts[1], sortedKeys(e.Datastores)))
	}
	fields := []string{"url", "host", "port", "user", "password", "database"}
	if db.Kind == SQLite {
		fields = []string{"url", "path"}
	}
	if !slices.Contains(fields, parts[2]) {
		return errors.New(unknown("datastore field", parts[2], fields))
	}
	return nil
}

func (e *Env) checkSecrets(root place) {
	holders := append(sortedKeys(e.Services), string(Exec), string(Tests))
	for _, name := range sortedKeys(e.Secrets) {
		at, secret := root.key("secrets").key(name), e.Secrets[name]
		checkVariable(at, name, "")
		if _, clash := e.Env[name]; clash {
			at.errorf("is also declared under env; keep one")
		}
		for i, holder := range secret.Services {
			if !slices.Contains(holders, holder) && !root.key("services").silent() && !at.doc.full() {
				at.key("services").index(i).errorf("%s", unknown("service", holder, holders))
			}
		}
	}
}

func (e *Env) checkFixtures(at place) {
	owners := map[string]string{}
	for _, name := range sortedKeys(e.Fixtures) {
		checkName(at.key(name), name)
		host := e.Fixtures[name].Host
		if owner, taken := owners[host]; taken && host != "" {
			at.key(name).key("host").errorf("the fixture %s has the same host; put their routes together", quote(owner))
		}
		owners[host] = name
	}
}

func (e *Env) checkServices(root place) {
	ports := map[int]string{}
	for _, name := range sortedKeys(e.Services) {
		at, service := root.key("services").key(name), e.Services[name]
		checkName(at, name)
		if name == string(Exec) || name == string(Tests) {
			at.errorf("secrets use the name %q for those steps' commands; choose another", name)
		}
		if owner, taken := ports[service.Port]; taken && service.Port != 0 {
			at.key("port").errorf("the service %s also listens on %d, and all services share one guest", quote(owner), service.Port)
		}
		ports[service.Port] = name
		for _, variable := range sortedKeys(service.Env) {
			e.checkReferences(root, at.key("env").key(variable), service.Env[variable])
		}
		if service.Ready.Queue != nil && !root.key("datastores").silent() {
			e.checkQueue(at.key("ready").key("queue"), service.Ready.Queue)
		}
		service.DependsOn = e.serviceDependencies(root, at.key("depends_on"), service.DependsOn)
		e.Services[name] = service
	}
	_, cycles := e.sortServices()
	for _, cycle := range cycles {
		at := root.key("services").key(cycle[0]).key("depends_on")
		for i, name := range cycle {
			cycle[i] = label(name)
		}
		at.errorf("these services wait for each other: %s", strings.Join(cycle, " → "))
	}
}

// serviceDependencies drops datastores, which are ready before any service starts.
func (e *Env) serviceDependencies(root, at place, names []string) []string {
	var services []string
	for i, name := range names {
		_, isService := e.Services[name]
		_, isDatastore := e.Datastores[name]
		switch {
		case isService && !slices.Contains(services, name):
			services = append(services, name)
		case !isService && !isDatastore && !root.key("datastores").silent() && !at.doc.full():
			at.index(i).errorf("%s", unknown("service", name, sortedKeys(e.Services)))
		}
	}
	return services
}

func (e *Env) checkQueue(at place, queue *Queue) {
	brokers := slices.DeleteFunc(sortedKeys(e.Datastores), func(name string) bool {
		return slices.Contains([]DatastoreKind{MySQL, SQLite, MongoDB}, e.Datastores[name].Kind)
	})
	if err := choose("Redis or PostgreSQL datastore", &queue.Datastore, brokers); err != nil {
		at.key("datastore").errorf("%v", err)
	}
}

// choose checks a name against choices, and fills in an empty one when there
// is only one to choose.
func choose(what string, name *string, choices []string) error {
	switch {
	case len(choices) == 0:
		return fmt.Errorf("needs a %s, and env.yaml declares none", what)
	case *name == "" && len(choices) == 1:
		*name = choices[0]
	case *name == "":
		return fmt.Errorf("say which %s is meant: %s", what, quote(strings.Join(choices, ", ")))
	case !slices.Contains(choices, *name):
		return errors.New(unknown(what, *name, choices))
	}
	return nil
}

var (
	packagePattern   = regexp.MustCompile(`^[a-z0-9][a-z0-9+._-]+(=[0-9][A-Za-z0-9.+:~-]*)?$`)
	referencePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:/@-]*$`)
	versionPattern   = regexp.MustCompile(`^\d+(\.\d+){0,2}$`)
	hostPattern      = regexp.MustCompile(`^([a-z0-9_]([a-z0-9_-]*[a-z0-9])?\.)*[a-z]([a-z0-9-]*[a-z0-9])?$`)
)

func (m *Image) validate(at place) {
	at.exactlyOne("debian", "oci")
	checkImage(at.key("oci"), m.OCI, "python:3.13-slim")
	for i, name := range m.Packages {
		if !packagePattern.MatchString(name) {
			at.key("packages").index(i).errorf("%s is not a package's name", quote(name))
		}
	}
}

func checkImage(at place, reference, example string) {
	if at.written() && !referencePattern.MatchString(reference) {
		at.errorf("expected an image reference such as %s, not %s", example, quote(reference))
	}
}

func (r *Resources) defaults() { *r = Resources{CPUs: 1, Memory: 1 << 30, Disk: 4 << 30} }

func (r *Resources) validate(at place) {
	if r.Memory < minMemory {
		at.key("memory").errorf("a guest needs at least 256MiB")
	}
	if r.Disk < minDisk {
		at.key("disk").errorf("a guest needs at least 1GiB")
	}
}

func (s *Setup) validate(at place) { cleanGlobs(at.key("inputs"), s.Inputs) }

func (d *Datastore) validate(at place) {
	d.Path = cleanPath(at.key("path"), d.Path)
	if d.Version != "" && !versionPattern.MatchString(d.Version) {
		at.key("version").errorf("expected a version such as 15 or 7.0, not %s", quote(d.Version))
	}
	checkImage(at.key("image"), d.Image, "mongo:8.0")
	for i, name := range d.Extensions {
		checkName(at.key("extensions").index(i), name)
	}
	switch {
	case at.key("kind").silent():
	case d.Kind == SQLite && d.Path == "":
		at.key("path").errorf("an sqlite datastore needs the path of its file")
	case d.Kind != SQLite && d.Path != "":
		at.key("path").errorf("only an sqlite datastore has a path")
	case d.Kind != Postgres && len(d.Extensions) > 0:
		at.key("extensions").errorf("only a postgres datastore has extensions")
	case d.Kind != MongoDB && d.Image != "":
		at.key("image").errorf("only a mongodb datastore has an image; Certus installs the others")
	}
}

func (s *Seed) validate(at place) {
	at.exactlyOne("file", "run")
	at.atMostOne("file", "inputs")
	s.File = cleanPath(at.key("file"), s.File)
	cleanGlobs(at.key("inputs"), s.Inputs)
}

func (v *Variable) validate(at place) {
	if v.Required && at.key("value").written() {
		at.errorf("the operator supplies a required variable, so it takes no value")
	}
}

func (f *Fixture) validate(at place) {
	f.Host = strings.ToLower(f.Host)
	if !hostPattern.MatchString(f.Host) || len(f.Host) > 253 || f.Host == "localhost" || strings.HasSuffix(f.Host, ".invalid") {
		at.key("host").errorf("expected a third party's host name, with no scheme, port or path, not %s", quote(f.Host))
	}
}

func (r *Route) defaults() { r.Status = 200 }

func (r *Route) validate(at place) {
	r.Method = cleanMethod(at.key("method"), r.Method)
	checkURLPath(at.key("path"), r.Path)
	checkGlob(at.key("path"), r.Path)
	checkHeaders(at.key("headers"), r.Headers)
	at.atMostOne("json", "body")
}

func (r *Ready) defaults() { r.Timeout = Duration(time.Minute) }

func (r *Ready) validate(at place) {
	if r.HTTP != "" {
		checkURLPath(at.key("http"), r.HTTP)
	}
	checkRegexp(at.key("log"), r.Log)
}

func (s *Service) validate(at place) {
	s.Dir = cleanDir(at.key("dir"), s.Dir)
	s.Ready.Line = at.key("ready").line
	checkVariables(at.key("env"), s.Env)
	if s.Ready.HTTP != "" && !at.key("port").attempted() && !at.key("ready").key("port").attempted() {
		at.key("ready").key("http").errorf("needs the service's port")
	}
	s.Port = cmp.Or(s.Port, s.Ready.Port)
}

func (s *Suite) validate(at place) {
	s.Dir = cleanDir(at.key("dir"), s.Dir)
	cleanGlobs(at.key("match"), s.Match)
	cleanGlobs(at.key("support"), s.Support)
	cleanGlobs(at.key("coverage"), s.Coverage)
	checkVariables(at.key("env"), s.Env)
	s.Report = cleanPath(at.key("report"), s.Report)
	if s.Runner == "junit" && s.Run == "" {
		at.key("run").errorf("the junit runner needs the command that runs the tests")
	}
	if s.Runner == "junit" && s.Report == "" {
		at.key("report").errorf("the junit runner needs the path of the XML that its command writes")
	}
}

func (l *Linter) validate(at place) { l.SARIF = cleanPath(at.key("sarif"), l.SARIF) }
