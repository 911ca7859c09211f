package scaffold

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"certus/config"
	"certus/config/shell"
)

var (
	settingsModule = regexp.MustCompile(`DJANGO_SETTINGS_MODULE["']?\]?\s*[,=:]\s*["']?([\w.]+)`)
	managesDjango  = regexp.MustCompile(`DJANGO_SETTINGS_MODULE|execute_from_command_line`)
	testSettings   = regexp.MustCompile(`(^|/)(tests?/(\w+/)?settings|settings/test(s|ing)?|test_settings|settings_test)\.py$`)
	// localSettings leaves out those for production, which go by many names.
	localSettings = regexp.MustCompile(`(^|/)settings(/(__init__|base|common|defaults?|main|settings|dev\w*|local|test\w*|ci))?\.py$`)
	usualEntry    = regexp.MustCompile(`(^|/)(app|wsgi|asgi|main|server|__init__)\.py$`)
	commentLine   = regexp.MustCompile(`(?m)^\s*#.*`)
	djangoEngine  = regexp.MustCompile(`django\.(?:contrib\.gis\.)?db\.backends\.(\w+)`)
	databaseURL   = regexp.MustCompile(`DATABASE_URL|dj_database_url|env\.db(_url)?\(`)
	sqliteFile    = regexp.MustCompile(`(?:(?:, |/ )["']([\w-]+)["'](?:, | / ))?["']([\w./-]+\.(?:sqlite3?|db))["']`)
	flaskApp      = regexp.MustCompile(`(?m)^(?:app|application) = (?:\w+\.)?(?:Flask|create_app)\(|^def create_app\((?:\)|\w+ ?[:=])`)
	flaskAppName  = regexp.MustCompile(`FLASK_APP=["']?([\w./:-]+)`)
	isWorker      = regexp.MustCompile(`celery|worker|tasks`)
	fastAPIApp    = regexp.MustCompile(`(?m)^app = FastAPI\(`)
)

// findManager returns the project's outermost script for Django's commands, or "".
func findManager(repo *Repository, p *pythonProject) (found string) {
	for _, file := range p.sources {
		if (path.Base(file) == "manage.py" || path.Base(file) == "__main__.py") && (found == "" || depth(file) < depth(found)) &&
			managesDjango.MatchString(repo.text(file)) {
			found = file
		}
	}
	return found
}

// site is the folder of the project's manage.py, or "".
func (p *pythonProject) site() string {
	if path.Base(p.manager) != "manage.py" {
		return ""
	}
	return path.Dir(p.manager)
}

// moduleName is a file's dotted name when root is on the import path.
func moduleName(root, file string) string {
	return strings.ReplaceAll(strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(file, root+"/"), ".py"), "/__init__"), "/", ".")
}

// djangoSettings returns the settings module that the tests should use, or "".
func djangoSettings(repo *Repository, p *pythonProject) string {
	if module := group(settingsModule, p.settings); module != "" {
		return module
	}
	for _, file := range repo.under(p.dir, func(file string) bool { return isSource(file) && testSettings.MatchString(file) }) {
		if text := repo.text(file); strings.Contains(text, "INSTALLED_APPS") || p.manager != "" && strings.Contains(text, "import *") {
			if root := p.site(); root != "" && within(file, root) {
				return moduleName(root, file)
			}
			return moduleName(p.dir, file)
		}
	}
	if module := group(settingsModule, repo.text(p.manager)); module != "" || p.site() == "" {
		return module
	}
	for _, file := range repo.under(p.site(), func(file string) bool { return isSource(file) && path.Base(file) == "settings.py" }) {
		return moduleName(p.site(), file)
	}
	return ""
}

// pythonApplication returns the services of a Django, Flask or FastAPI
// application, any migration first, and the files that configure it.
func (d *draft) pythonApplication(p *pythonProject) (services []service, configuration []string) {
	switch {
	case p.manager != "":
		return d.django(p)
	case p.requires("flask"):
		return d.flask(p)
	case p.requires("fastapi") && p.requires("uvicorn"):
		if file := d.outermost(p, fastAPIApp); file != "" {
			run := fmt.Sprintf("python3 -m uvicorn %s:app --port %d", shell.Word(moduleName(p.importRoot(), file)), webPort)
			if d.repo.has(path.Join(p.dir, "alembic.ini")) {
				services = append(services, service{"migrate", "python3 -m alembic upgrade head", p.dir, 0})
			}
			return append(services, service{"web", run, p.dir, webPort}), nil
		}
	}
	return nil, nil
}

func (d *draft) outermost(p *pythonProject, pattern *regexp.Regexp) (found string) {
	// A script may make the application too.
	rank := func(file string) int {
		if usualEntry.MatchString(file) {
			return depth(file) - 2
		}
		return depth(file)
	}
	for _, file := range p.sources {
		if (found == "" || rank(file) < rank(found)) && !isWorker.MatchString(path.Base(file)) && pattern.MatchString(d.repo.text(file)) {
			found = file
		}
	}
	return found
}

func (d *draft) django(p *pythonProject) (services []service, configuration []string) {
	dir, manage := p.site(), "python3 manage.py"
	if dir == "" {
		dir, manage = p.dir, "python3 -m "+shell.Word(moduleName(p.importRoot(), p.manager))
	}
	configuration = slices.DeleteFunc(slices.Clone(p.sources), func(file string) bool {
		return !localSettings.MatchString(file)
	})
	var text string
	for _, file := range configuration {
		text += commentLine.ReplaceAllString(d.repo.text(file), "")
	}
	engine := group(djangoEngine, text)
	if strings.Contains(text, "db.backends.sqlite3") && !d.hasDatabase() {
		engine = "sqlite3" // Settings that offer a choice nearly always default to it.
	}
	switch {
	case databaseURL.MatchString(text) && (d.hasDatabase() || p.requires("psycopg", "psycopg2")):
		if !d.hasDatabase() {
			d.addDatastore(datastore{name: "db", kind: config.Postgres})
		}
		d.env["DATABASE_URL"], _ = d.connect("DATABASE_URL", "")
	case strings.HasPrefix(engine, "postg"):
		d.addDatastore(datastore{name: "db", kind: config.Postgres})
	case engine == "mysql":
		d.addDatastore(datastore{name: "db", kind: config.MySQL})
	default:
		// The settings use SQLite unless told otherwise, so a server would sit idle.
		d.datastores = slices.DeleteFunc(d.datastores, datastore.speaksSQL)
		if p.site() != "" { // Otherwise nothing says where the file will be.
			d.addSQLite(dir, text)
		}
	}
	services = []service{{"migrate", manage + " migrate --noinput", dir, 0}}
	// Without its manifest, this storage fails every page that names a static file.
	if strings.Contains(text, "ManifestStaticFilesStorage") {
		services = append(services, service{"static", manage + " collectstatic --noinput", dir, 0})
	}
	return append(services, service{"web", fmt.Sprintf("%s runserver --noreload %d", manage, webPort), dir, webPort}), configuration
}

func (d *draft) addSQLite(dir, settings string) {
	// A queue or a cache may have a file too, so Django's is sought after its engine's name.
	_, database, _ := strings.Cut(settings, "db.backends.sqlite3")
	match := sqliteFile.FindStringSubmatch(database)
	if match == nil {
		match = sqliteFile.FindStringSubmatch(djangoEngine.ReplaceAllString(settings, ""))
	}
	if match == nil {
		return
	}
	if file := path.Join(match[1], match[2]); !path.IsAbs(file) && !strings.Contains(file, "..") {
		d.addDatastore(datastore{name: "db", kind: config.SQLite, path: path.Join(dir, file)})
	}
}

func (d *draft) flask(p *pythonProject) (services []service, configuration []string) {
	app := group(flaskAppName, d.repo.text(path.Join(p.dir, ".flaskenv")))
	if file := d.outermost(p, flaskApp); file != "" {
		app = cmp.Or(app, moduleName(p.importRoot(), file))
	}
	if app == "" {
		return nil, nil
	}
	flask := "python3 -m flask --app " + shell.Word(app)
	if p.requires("flask-migrate") && d.repo.has(path.Join(p.dir, "migrations/env.py")) {
		services = append(services, service{"migrate", flask + " db upgrade", p.dir, 0})
	}
	configuration = slices.DeleteFunc(slices.Clone(p.sources), func(file string) bool {
		return path.Base(file) != "config.py" && path.Base(file) != "settings.py"
	})
	if len(configuration) > 0 && !d.hasDatabase() && !p.requires("psycopg", "psycopg2", "mysqlclient", "pymysql") {
		d.addSQLite(path.Dir(configuration[0]), d.repo.text(configuration[0]))
	}
	return append(services, service{"web", fmt.Sprintf("%s run --no-reload --port %d", flask, webPort), p.dir, webPort}), configuration
}
