package scaffold

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"certus/app/scaffold/pipeline"
	"certus/config"
)

const (
	workspace = pipeline.Workspace
	webPort   = 8000
	testKey   = "only-for-tests-and-long-enough-to-pass-a-check-of-its-length"
)

// addApplication declares the datastores, variables and services. For the
// processes it trusts a Procfile, then a framework's conventions, and last a
// compose file, whose commands expect the files of another image.
func (d *draft) addApplication(compose composition, pythons []*pythonProject, nodes []*nodeProject) {
	d.datastores = compose.datastores
	var conventional []service
	var configuration []string
	for _, p := range pythons {
		if conventional == nil {
			conventional, configuration = d.pythonApplication(p)
		}
	}
	for _, p := range nodes {
		if conventional == nil && p.server() != "" && d.repo.has(path.Join(p.dir, "package.json")) && p.dir == "." {
			conventional = []service{{"web", "npm start", p.dir, d.nodePort(p)}}
		}
	}
	d.services = d.readProcfile()
	if len(d.services) == 0 {
		d.services = conventional
	} else {
		migrated := d.services[0].port == 0 || migrates.MatchString(d.services[0].run)
		d.services = append(slices.DeleteFunc(conventional, func(s service) bool { return s.port != 0 || s.name == "migrate" && migrated }), d.services...)
	}
	if len(d.services) == 0 {
		for _, server := range compose.servers {
			if !slices.ContainsFunc(d.services, func(s service) bool { return s.port == server.port }) {
				d.services = append(d.services, server)
			}
		}
	}
	if len(d.services) == 0 && d.ciNeedsNoServer() {
		d.datastores = slices.DeleteFunc(d.datastores, func(db datastore) bool { return db.kind != config.SQLite })
	}
	d.addCIServices()
	if len(d.services)+len(d.datastores) > 0 {
		d.addVariables(compose, configuration)
	}
	d.addCIVariables()
	d.addCISteps()
	d.connectSpring()
	d.noteUnconnected()
	if db := d.datastoreOfKind(config.MongoDB); db != nil && d.Debian {
		d.note("Debian has no MongoDB, so the datastore %s needs an image registry. Without one, remove its image and have setup put mongod in ~/.local/bin.", db.name)
	}
}

var (
	procfileLine = regexp.MustCompile(`(?m)^([\w-]+):\s*(.+)$`)
	migrates     = regexp.MustCompile(`migrate|db upgrade`)
	listensOn    = regexp.MustCompile(`(?:--port[ =]|-p |(?:--bind[ =]|-b |runserver )["']?[\w.]*:)(\d{4})\b`)
	listensAt    = regexp.MustCompile(`\.listen\(\s*(?:\{\s*port:\s*)?(\d{4})\b|(?i:port)\s*=\s*(\d{4})\b`)
)

func (d *draft) readProcfile() (services []service) {
	for _, line := range procfileLine.FindAllStringSubmatch(d.repo.text("Procfile"), -1) {
		switch name, run := line[1], line[2]; {
		case slices.ContainsFunc(services, func(s service) bool { return s.name == name }):
		case name == "release":
			services = slices.Insert(services, 0, service{name, run, ".", 0})
		case name == "web":
			port, _ := strconv.Atoi(group(listensOn, run))
			services = append(services, service{name, run, ".", cmp.Or(port, webPort)})
		default:
			d.note("The Procfile's %s (%s) is left out, since nothing tells when it is ready. Declare it with ready.log or ready.queue.", name, run)
		}
	}
	return services
}

// nodePort is the port that the sources fix, unless they take it from PORT.
func (d *draft) nodePort(p *nodeProject) int {
	port := 0
	for _, file := range d.repo.under(p.dir, func(file string) bool { return isJavaScript(file) && isSource(file) && !isTestSource(file) }) {
		text := d.repo.text(file)
		if strings.Contains(text, "env.PORT") {
			return webPort
		}
		if match := listensAt.FindStringSubmatch(text); match != nil && port == 0 && strings.Contains(text, ".listen(") {
			port, _ = strconv.Atoi(match[1] + match[2])
		}
	}
	return cmp.Or(port, webPort)
}

var (
	readsVariable = regexp.MustCompile(`(?:environ(?:\.get\(|\[)|[gG]etenv\(|LookupEnv\(|\b(?:env|config)(?:\.\w+)?\()\s*["']([A-Z][A-Z0-9_]*)["']|process\.env\.([A-Z][A-Z0-9_]*)`)
	// needsVariable matches a read that has no default.
	needsVariable = regexp.MustCompile(`(?m)^\w+ = .*(?:environ\[|\b(?:env|config)(?:\.str)?\()["']([A-Z][A-Z0-9_]*)["'][\])]`)
	// namesMode matches the variables that say "development", and that a test runner sets for itself.
	namesMode     = regexp.MustCompile(`^(NODE|APP|BABEL|FLASK|DJANGO|GO)_ENV$`)
	mongoVariable = regexp.MustCompile(`^MONGO(_?DB)?_(UR[IL]|HOST|CONNECTION_STRING)$`)
	variableName  = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// addVariables sets what the compose file and the example dotenv file set, and
// what the sources read to reach a datastore. A real .env is never opened.
func (d *draft) addVariables(compose composition, configuration []string) {
	values := d.exampleVariables()
	// How compose sets up a server may not be what the tests expect of it.
	onlyServes := map[string]bool{}
	for name, value := range compose.env {
		if _, isDevelopers := values[name]; !isDevelopers && compose.testEnv[name] == "" && !strings.HasSuffix(name, "SECRET_KEY") {
			onlyServes[name] = true
		}
		values[name] = value
	}
	maps.Copy(values, compose.testEnv)
	for name, value := range d.testVariables() {
		values[name], onlyServes[name] = value, false
	}
	for _, file := range d.repo.under(".", func(file string) bool { return isSource(file) && !isTestSource(file) }) {
		for _, match := range readsVariable.FindAllStringSubmatch(d.repo.text(file), -1) {
			name := match[1] + match[2]
			values[name] += ""
		}
	}
	if _, read := values["DATABASE_URL"]; read && !d.hasDatabase() {
		d.addDatabaseByDriver()
	}
	if _, read := values["REDIS_URL"]; read && !slices.ContainsFunc(d.datastores, func(s datastore) bool { return s.kind == config.Redis }) {
		d.addDatastore(datastore{name: "redis", kind: config.Redis})
	}
	for name, value := range values {
		if mongoVariable.MatchString(name) || strings.HasPrefix(value, "mongodb://") || strings.HasPrefix(value, "mongodb+srv://") {
			d.addMongoDB()
		}
	}
	for _, file := range configuration {
		for _, match := range needsVariable.FindAllStringSubmatch(d.repo.text(file), -1) {
			hasDefault := strings.Contains(d.repo.text(file), " "+match[1]+"=(") // django-environ's way
			if _, connects := d.connect(match[1], ""); values[match[1]] == "" && !connects && !hasDefault && !strings.HasSuffix(match[1], "SECRET_KEY") {
				values[match[1]] = placeholderFor(match[1])
				d.note("%s needs %s, which is set to a placeholder.", file, match[1])
			}
			delete(onlyServes, match[1])
		}
	}
	for name, value := range values {
		literal := escapeValue(value)
		switch ref, connects := d.connect(name, value); {
		case !variableName.MatchString(name) || slices.Contains([]string{"PORT", "PATH", "HOME"}, name):
		case strings.HasPrefix(value, "sqlite:////"): // It lies in a container's volume, which a twin does not have.
		case connects:
			d.env[name] = ref
		case value != "" && (namesMode.MatchString(name) || suiteOnly.MatchString(name) || onlyServes[name]):
			d.serviceEnv[name] = literal
		case value != "":
			d.env[name] = literal
		case name == "SECRET_KEY" || name == "DJANGO_SECRET_KEY":
			d.env[name] = testKey
		}
	}
	d.connectByServiceName(values)
}

// connectByServiceName points a variable that holds a datastore's name in compose at its host, and the one beside it at its port.
func (d *draft) connectByServiceName(values map[string]string) {
	for name, value := range values {
		stem, isHost := strings.CutSuffix(name, "HOST")
		if !isHost || !slices.ContainsFunc(d.datastores, func(db datastore) bool { return db.name == value && db.kind != config.SQLite }) {
			continue
		}
		d.env[name] = "${datastores." + value + ".host}"
		delete(d.serviceEnv, name)
		if _, hasPort := values[stem+"PORT"]; hasPort && stem != "" {
			d.env[stem+"PORT"] = "${datastores." + value + ".port}"
			delete(d.serviceEnv, stem+"PORT")
		}
	}
}

func (d *draft) noteUnconnected() {
	connected := strings.Join(slices.Collect(maps.Values(d.env)), " ")
	for _, db := range d.datastores {
		if ref := "${datastores." + db.name + "."; db.kind != config.SQLite && !strings.Contains(connected, ref) && len(db.accounts)+len(db.databases) == 0 {
			d.note("No variable tells the application where the datastore %s is. Set one under env, as in URL: %surl}.", db.name, ref)
		}
	}
}

// escapeValue keeps a text from being read as a reference to a datastore or a secret.
func escapeValue(value string) string { return strings.ReplaceAll(value, "${", "$${") }

func (d *draft) hasDatabase() bool { return slices.ContainsFunc(d.datastores, datastore.speaksSQL) }

func (db datastore) speaksSQL() bool { return isSQLServer(db.kind) || db.kind == config.SQLite }

func (d *draft) addMongoDB() {
	db, _ := datastoreOf("mongo", "mongo")
	d.addDatastore(db)
}

func (d *draft) addDatastore(db datastore) {
	if slices.ContainsFunc(d.datastores, func(s datastore) bool { return s.kind == db.kind }) {
		return
	}
	if slices.ContainsFunc(d.datastores, func(s datastore) bool { return s.name == db.name }) {
		db.name += "-" + string(db.kind)
	}
	d.datastores = append(d.datastores, db)
}

// driver is the libraries by which a project reaches the server in an image.
type driver struct {
	image        string
	python, node []string
}

// drivers has the databases first.
var drivers = []driver{
	{"postgres", []string{"psycopg", "psycopg2", "asyncpg"}, []string{"pg", "postgres"}},
	{"mysql", []string{"mysqlclient", "pymysql"}, []string{"mysql", "mysql2"}},
	{"mongo", []string{"pymongo", "motor", "mongoengine", "beanie"}, []string{"mongodb", "mongoose"}},
	{"redis", []string{"redis"}, []string{"redis", "ioredis"}},
}

func (d *draft) uses(driver driver) bool {
	return slices.ContainsFunc(d.pythons, func(p *pythonProject) bool { return p.requires(driver.python...) }) ||
		slices.ContainsFunc(d.nodes, func(p *nodeProject) bool { return p.requires(driver.node...) })
}

// addDatabaseByDriver declares the database whose driver the project depends on.
func (d *draft) addDatabaseByDriver() {
	switch i := slices.IndexFunc(drivers, d.uses); {
	case i < 0 || drivers[i].image == "redis":
	case drivers[i].image == "mongo":
		d.addMongoDB()
	default:
		db, _ := datastoreOf("db", drivers[i].image)
		d.addDatastore(db)
	}
}
