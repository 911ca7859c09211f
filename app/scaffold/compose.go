package scaffold

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/template"
	"github.com/compose-spec/compose-go/v2/types"

	"certus/config"
	"certus/config/shell"
)

// composition is what a compose file says of the application.
type composition struct {
	datastores []datastore
	// env is the environment of the services built from the repository, and testEnv that in the tests' own file.
	env, testEnv map[string]string
	servers      []service
	// built names the services that are built from the repository.
	built []string
}

var obsoleteVersion = regexp.MustCompile(`(?m)^version:.*$`)

// composeFile matches a compose file that is not for production. Its group is the purpose, if it names one.
var composeFile = regexp.MustCompile(`(?:^|/)(?:docker-)?compose(?:[.-](tests?|testing|ci|dev|development|local))?\.ya?ml$`)

func isForTests(file string) bool {
	purpose := group(composeFile, file)
	return strings.HasPrefix(purpose, "test") || purpose == "ci" || testSource.MatchString(file)
}

// readCompose reads the outermost compose file for running the application, and the outermost for its tests.
// The second adds datastores and overrides variables, and its commands are no servers.
func (d *draft) readCompose(ctx context.Context) composition {
	files := d.repo.under(".", func(file string) bool {
		return composeFile.MatchString(file) && !aside.MatchString(strings.TrimPrefix(file, "."))
	})
	slices.SortStableFunc(files, func(a, b string) int {
		return cmp.Or(depth(a)-depth(b), len(group(composeFile, a))-len(group(composeFile, b)))
	})
	found := composition{env: map[string]string{}}
	if i := slices.IndexFunc(files, func(file string) bool { return !isForTests(file) }); i >= 0 {
		found = d.readComposeFile(ctx, files[i], composition{})
	}
	if i := slices.IndexFunc(files, isForTests); i >= 0 {
		forTests := d.readComposeFile(ctx, files[i], found)
		found.testEnv = forTests.env
		for _, db := range forTests.datastores {
			if !slices.ContainsFunc(found.datastores, func(s datastore) bool { return s.kind == db.kind || s.name == db.name }) {
				found.datastores = append(found.datastores, db)
			}
		}
	}
	return found
}

// requiredVariable matches a use of a variable that compose refuses to do without.
var requiredVariable = regexp.MustCompile(`\$\{(\w+):?\?[^{}]*\}`)

// readComposeFile loads the file with the example dotenv file's variables. Nothing
// that it includes or extends, and no variable of the user's, reaches the draft.
// It may add to the services of a file beneath it.
func (d *draft) readComposeFile(ctx context.Context, file string, beneath composition) composition {
	found := composition{env: map[string]string{}}
	project, err := loader.LoadWithContext(ctx, types.ConfigDetails{
		ConfigFiles: []types.ConfigFile{{Filename: file, Content: []byte(obsoleteVersion.ReplaceAllString(d.repo.text(file), "") + "\n")}},
		Environment: d.exampleVariables(),
	}, func(o *loader.Options) {
		o.SetProjectName("draft", true)
		o.SkipInclude, o.SkipExtends, o.SkipResolveEnvironment, o.SkipResolveLabels = true, true, true, true
		o.SkipConsistencyCheck, o.ResolvePaths = true, false
		o.Interpolate.Substitute = func(text string, mapping template.Mapping) (string, error) {
			return template.SubstituteWithOptions(requiredVariable.ReplaceAllString(text, "$${$1}"), mapping, template.WithoutLogging)
		}
	})
	if err != nil {
		d.note("%s could not be read, so its services are missing here: %.300v", file, err)
		return found
	}
	for _, name := range slices.Sorted(maps.Keys(project.Services)) {
		s := project.Services[name]
		if db, ok := d.composeDatastore(file, s); ok {
			found.datastores = append(found.datastores, db)
			continue
		}
		if i := slices.IndexFunc(beneath.datastores, func(db datastore) bool { return db.name == serviceName(name) }); i >= 0 && s.Image == "" {
			beneath.datastores[i].expectAsImageDoes(variablesOf(s))
		}
		if s.Build == nil && !slices.Contains(beneath.built, name) {
			if s.Image != "" {
				d.note("The compose service %s (%s) has no counterpart here.", name, s.Image)
			}
			continue
		}
		found.built = append(found.built, name)
		for variable, value := range s.Environment {
			if value != nil {
				found.env[variable] = *value
			}
		}
		if s.Build != nil && len(s.Command) > 0 && len(s.Ports) > 0 {
			var words []string
			for _, word := range slices.Concat(s.Entrypoint, s.Command) {
				words = append(words, shell.Word(word))
			}
			dir := path.Join(path.Dir(file), s.Build.Context)
			if strings.Contains(dir, ":") || strings.HasPrefix(dir, "..") {
				continue
			}
			found.servers = append(found.servers, service{serviceName(name), strings.Join(words, " "), dir, int(s.Ports[0].Target)})
		}
	}
	return found
}

func variablesOf(s types.ServiceConfig) func(name string) string {
	return func(name string) string { return *cmp.Or(s.Environment[name], new("")) }
}

// datastoreOf returns the datastore that stands in for a container of an image.
func datastoreOf(name, image string) (datastore, bool) {
	image, tag, _ := strings.Cut(path.Base(image), ":")
	db := datastore{name: serviceName(name)}
	switch image {
	case "postgres", "postgresql":
		db.kind = config.Postgres
	case "postgis":
		db.kind, db.extensions = config.Postgres, []string{"postgis"}
	case "pgvector":
		db.kind, db.extensions = config.Postgres, []string{"vector"}
	case "mysql", "mariadb":
		db.kind = config.MySQL
	case "redis", "valkey":
		db.kind = config.Redis
	case "mongo", "mongodb", "mongodb-community-server", "percona-server-mongodb":
		db.kind, db.image = config.MongoDB, "mongo:"+cmp.Or(group(mongoSeries, tag), "8.0")
	default:
		return db, false
	}
	return db, true
}

// mongoSeries matches the tag of a version that the agent can speak to.
var mongoSeries = regexp.MustCompile(`^((?:[4-9]|[1-9]\d)(?:\.\d+)?)(?:$|[.@-])`)

func (d *draft) noteVersion(file, image string, db datastore) {
	_, tag, _ := strings.Cut(path.Base(image), ":")
	if isFollowed := db.image != "" && mongoSeries.MatchString(tag); versionNumber.MatchString(tag) && !isFollowed {
		d.note("%s runs %s, and the datastore %s may run another version.", file, image, db.name)
	}
}

func (d *draft) composeDatastore(file string, s types.ServiceConfig) (datastore, bool) {
	db, ok := datastoreOf(s.Name, s.Image)
	if !ok {
		return db, false
	}
	dir := path.Dir(file)
	d.noteVersion(file, s.Image, db)
	db.expectAsImageDoes(variablesOf(s))
	for _, volume := range s.Volumes {
		if volume.Type != types.VolumeTypeBind || !strings.HasPrefix(volume.Target, "/docker-entrypoint-initdb.d") {
			continue
		}
		source := path.Join(dir, volume.Source)
		if db.kind == config.MongoDB {
			d.note("The datastore %s does not run %s. Give it those documents with seed.", db.name, source)
			continue
		}
		seeds := d.repo.under(".", func(file string) bool { return within(file, source) && path.Ext(file) == ".sql" })
		for _, seed := range seeds {
			if db.seed == "" {
				db.seed = seed
			} else {
				d.note("The datastore %s is seeded from %s alone. Load %s too with seed.run.", db.name, db.seed, seed)
			}
		}
	}
	return db, true
}

var (
	hostAndPort        = regexp.MustCompile(`^[\w.-]+:\d+$`)
	notInName          = regexp.MustCompile(`[^A-Za-z0-9_]+`)
	connectionVariable = regexp.MustCompile(`^(?:DJANGO_)?(DB|DATABASE|SQL|POSTGRES|POSTGRESQL|PG|MYSQL|REDIS|MONGO|MONGODB|MONGO_DB|SQLALCHEMY_DATABASE)_?` +
		`(URL|URI|DSN|CONNECTION_STRING|HOST|HOSTNAME|PORT|USER|USERNAME|PASSWORD|PASS|NAME|DB|DATABASE)$`)
)

func serviceName(name string) string {
	name = strings.Trim(notInName.ReplaceAllString(name, "-"), "-")
	if name == "" || name == string(config.Exec) || name == string(config.Tests) {
		return name + "_service"
	}
	return name
}

// connect returns the reference that a variable should hold if, by its name or
// by its usual value, it says how to reach one of the datastores.
func (d *draft) connect(name, value string) (string, bool) {
	plain, isJDBC := strings.CutPrefix(value, "jdbc:")
	address, _ := url.Parse(plain)
	for _, db := range d.datastores {
		if address == nil || db.kind == config.SQLite || address.Host == "" || !strings.HasPrefix(address.Scheme, string(db.kind)) {
			continue
		}
		ref, options := "${datastores."+db.name+".", ""
		if address.RawQuery != "" && (db.kind == config.Postgres || db.kind == config.MySQL) {
			options = "?" + escapeValue(address.RawQuery)
		}
		switch server := ref + "host}:" + ref + "port}/" + ref + "database}" + options; {
		case isJDBC:
			return "jdbc:" + address.Scheme + "://" + server, true
		case db.kind == config.MongoDB && strings.Trim(address.Path, "/") == "": // The application may append its database's name.
			return "mongodb://" + ref + "host}:" + ref + "port}" + address.Path, true
		case db.kind != config.MongoDB && strings.Contains(address.Scheme, "+"): // The scheme names a driver.
			return address.Scheme + "://" + ref + "user}:" + ref + "password}@" + server, true
		}
		return ref + "url}" + options, true
	}
	match := connectionVariable.FindStringSubmatch(name)
	if match == nil {
		return "", false
	}
	kind, specific := map[string]config.DatastoreKind{
		"POSTGRES": config.Postgres, "POSTGRESQL": config.Postgres, "PG": config.Postgres, "MYSQL": config.MySQL, "REDIS": config.Redis,
		"MONGO": config.MongoDB, "MONGODB": config.MongoDB, "MONGO_DB": config.MongoDB,
	}[match[1]]
	field := map[string]string{
		"URL": "url", "URI": "url", "DSN": "url", "CONNECTION_STRING": "url", "HOST": "host", "HOSTNAME": "host", "PORT": "port", "USER": "user", "USERNAME": "user",
		"PASSWORD": "password", "PASS": "password", "NAME": "database", "DB": "database", "DATABASE": "database",
	}[match[2]]
	for _, db := range d.datastores {
		isTheDatabase := isSQLServer(db.kind) || db.kind == config.MongoDB && !d.hasDatabase() && !strings.Contains(value, "://")
		if ref := "${datastores." + db.name + "."; specific && db.kind == kind || !specific && isTheDatabase {
			if hostAndPort.MatchString(value) {
				return ref + "host}:" + ref + "port}", true
			}
			return ref + field + "}", true
		}
	}
	return "", false
}
