// Package datastore says how each kind of datastore is installed, started and
// seeded inside a guest. It only writes the commands.
package datastore

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"certus/config"
	"certus/config/shell"
	"certus/sandbox/wire"
)

// Instance is a declared datastore with its place in the guest.
type Instance struct {
	Name string
	config.Datastore
	Port int
}

const database = "app"

var usualPorts = map[config.DatastoreKind]int{config.Postgres: 5432, config.MySQL: 3306, config.Redis: 6379, config.MongoDB: 27017}

// Place orders the datastores by name. The first of a kind gets its usual port,
// and each further one the next.
func Place(declared map[string]config.Datastore) []Instance {
	var placed []Instance
	ports := maps.Clone(usualPorts)
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		d := declared[name]
		placed = append(placed, Instance{name, d, ports[d.Kind]})
		if d.Kind != config.SQLite {
			ports[d.Kind]++
		}
	}
	return placed
}

// Address is how the agent reaches the datastore.
func (s Instance) Address() wire.Store {
	if s.Kind == config.SQLite {
		return wire.Store{Kind: string(s.Kind), Path: path.Join(wire.Workspace, s.Path)}
	}
	return wire.Store{Kind: string(s.Kind), Port: s.Port, Database: database}
}

// Field gives the value of ${datastores.NAME.field}.
func (s Instance) Field(field string) string {
	fields := map[string]string{"host": "127.0.0.1", "port": strconv.Itoa(s.Port)}
	switch s.Kind {
	case config.SQLite:
		fields = map[string]string{"path": s.Address().Path, "url": "sqlite:///" + s.Address().Path}
	case config.Redis:
		fields["database"], fields["url"] = "0", fmt.Sprintf("redis://127.0.0.1:%d/0", s.Port)
	case config.MongoDB:
		fields["user"], fields["password"], fields["database"] = wire.StoreUser, wire.StorePassword, database
		fields["url"] = fmt.Sprintf("mongodb://127.0.0.1:%d/%s", s.Port, database)
	default:
		scheme := map[config.DatastoreKind]string{config.Postgres: "postgresql", config.MySQL: "mysql"}[s.Kind]
		fields["user"], fields["password"], fields["database"] = wire.StoreUser, wire.StorePassword, database
		fields["url"] = fmt.Sprintf("%s://%s:%s@127.0.0.1:%d/%s", scheme, wire.StoreUser, wire.StorePassword, s.Port, database)
	}
	return fields[field]
}

// extensionPackages names the extensions that PostgreSQL's own package lacks.
var extensionPackages = map[string]string{"vector": "pgvector", "postgis": "postgis-3", "pg_cron": "cron"}

// postgresOf is the version that each Debian release carries.
var postgresOf = map[string]string{"bullseye": "13", "bookworm": "15", "trixie": "17", "forky": "18", "sid": "18"}

// Packages lists what the datastore needs from a Debian release, which may be unknown.
func (s Instance) Packages(release string) []string {
	switch s.Kind {
	case config.Postgres:
		packages := []string{"postgresql"}
		for _, extension := range s.Extensions {
			if suffix, ok := extensionPackages[extension]; ok && postgresOf[release] != "" {
				packages = append(packages, "postgresql-"+postgresOf[release]+"-"+suffix)
			}
		}
		return packages
	case config.MySQL:
		return []string{"mariadb-server"}
	case config.Redis:
		return []string{"redis-server"}
	case config.MongoDB:
		return nil // Debian has none.
	default:
		return []string{"sqlite3"}
	}
}

// MissingPackages prints the packages of the extensions that the installed server lacks. It serves
// for an image of unknown release, since their names hold the server's version.
func (s Instance) MissingPackages() (script string) {
	for _, extension := range s.Extensions {
		if suffix, ok := extensionPackages[extension]; ok {
			script += fmt.Sprintf(`version=$(ls /usr/lib/postgresql | sort -V | tail -n 1)
[ -e "/usr/share/postgresql/$version/extension/%s.control" ] || echo "postgresql-$version-%s"
`, extension, suffix)
		}
	}
	return script
}

// AwaitsSetup reports whether the server is the repository's to supply, which setup may do.
func (s Instance) AwaitsSetup() bool { return s.Kind == config.MongoDB && s.Image == "" }

// ImageDir is where the server's own image is mounted.
func (s Instance) ImageDir() string { return s.dir() + ".image" }

// Log is the file that the server prints to.
func (s Instance) Log() string { return s.dir() + ".log" }

func (s Instance) dir() string { return wire.DataDir + "/" + s.Name }

const postgresPath = `PATH=$(ls -d /usr/lib/postgresql/*/bin | sort -V | tail -n 1):$PATH` + "\n"

// VersionCommand prints the server's version, among other words.
func (s Instance) VersionCommand() string {
	return map[config.DatastoreKind]string{
		config.Postgres: postgresPath + "postgres --version",
		config.MySQL:    "mariadbd --version",
		config.Redis:    "redis-server --version",
		config.SQLite:   "sqlite3 --version",
		config.MongoDB:  mongoPath + "exec mongod --version",
	}[s.Kind]
}

// Prepare makes the server's files, as root. Installing a package leaves a
// fresh cluster, and copying that is far quicker than making one under emulation.
func (s Instance) Prepare() string {
	script := "set -e\nmkdir -m 700 " + shell.Quote(s.dir()) + "\ncd " + shell.Quote(s.dir()) + "\n"
	switch s.Kind {
	case config.Postgres:
		script += `cp -a "$(ls -d /var/lib/postgresql/*/main | sort -V | tail -n 1)"/. .
echo 'host all all all trust' > pg_hba.conf
: > pg_ident.conf
: > postgresql.conf
`
	case config.MySQL:
		script += fmt.Sprintf(`cp -a /var/lib/mysql/. .
cat > init.sql <<'SQL'
create database %[1]s character set utf8mb4;
create user %[2]s@'%%' identified by '%[3]s', certus@'%%' identified by '%[3]s';
grant all on *.* to %[2]s@'%%', certus@'%%';
revoke super, connection admin on *.* from %[2]s@'%%';
SQL
`, database, wire.StoreUser, wire.StorePassword)
	case config.MongoDB:
		// Some installers close this folder to other users, and the server may lie in it.
		script += fmt.Sprintf("[ ! -d %s ] || chmod a+x %[1]s\n", wire.Home+"/.local")
	}
	return script + "chown -R certus-daemon: .\n"
}

// Serve runs the server, as the daemon user. Nothing needs to survive a crash,
// so nothing waits for the disk. SQLite has no server.
func (s Instance) Serve() string {
	cd := "cd " + shell.Quote(s.dir()) + "\n"
	switch s.Kind {
	case config.Postgres:
		return cd + postgresPath + fmt.Sprintf(`exec postgres -D . -p %d -h 127.0.0.1 -k '' -c fsync=off -c full_page_writes=off `+
			`-c autovacuum=off -c jit=off -c shared_buffers=64MB -c timezone=UTC`, s.Port) + s.preload()
	case config.MySQL:
		return cd + fmt.Sprintf(`exec mariadbd --no-defaults --datadir="$PWD" --socket="$PWD/socket" --init-file="$PWD/init.sql" --port=%d `+
			`--bind-address=127.0.0.1 --skip-name-resolve --character-set-server=utf8mb4 --innodb-flush-log-at-trx-commit=0 `+
			`--innodb-buffer-pool-size=64M --key-buffer-size=8M --aria-pagecache-buffer-size=8M`, s.Port)
	case config.Redis:
		return cd + fmt.Sprintf(`exec redis-server --port %d --bind 127.0.0.1 --save '' --hz 2`, s.Port)
	case config.MongoDB:
		return cd + s.mongoServe()
	default:
		return ""
	}
}

// preload gives the server's options for an extension that must start with it.
func (s Instance) preload() string {
	if slices.Contains(s.Extensions, "pg_cron") {
		return " -c shared_preload_libraries=pg_cron -c cron.database_name=" + database
	}
	return ""
}

// Create makes the application's account and database, once the port accepts.
func (s Instance) Create() string {
	switch s.Kind {
	case config.Postgres:
		sql := fmt.Sprintf("create role %s superuser login password '%s';\n"+
			"create database %s owner %[1]s template template0 encoding 'UTF8' locale 'C.UTF-8';\n\\connect %[3]s\n",
			wire.StoreUser, wire.StorePassword, database)
		for _, extension := range s.Extensions {
			sql += `create extension if not exists "` + strings.ReplaceAll(extension, `"`, `""`) + "\" cascade;\n"
		}
		return postgresPath + fmt.Sprintf("until pg_isready -q -h 127.0.0.1 -p %d -U postgres; do :; done\nprintf %%s %s | %s -U postgres postgres",
			s.Port, shell.Quote(sql), s.psql())
	case config.SQLite:
		return "mkdir -p " + shell.Quote(path.Dir(s.Address().Path))
	default:
		return "true"
	}
}

func (s Instance) psql() string {
	return fmt.Sprintf("psql -X -q -v ON_ERROR_STOP=1 -h 127.0.0.1 -p %d", s.Port)
}

// Load feeds a seed file in the workspace to the datastore. MongoDB has LoadDocuments instead.
func (s Instance) Load() string {
	from := " < " + shell.Quote(path.Join(wire.Workspace, s.Seed.File))
	switch s.Kind {
	case config.Postgres:
		return postgresPath + s.psql() + " -f - -U " + wire.StoreUser + " " + database + from
	case config.MySQL:
		return fmt.Sprintf("mariadb --no-defaults -h 127.0.0.1 -P %d -u %s -p%s %s", s.Port, wire.StoreUser, wire.StorePassword, database) + from
	case config.Redis:
		// The other clients skip a byte-order mark themselves.
		return fmt.Sprintf(`{ sed '1s/^\xef\xbb\xbf//' | redis-cli -p %d --pipe; }`, s.Port) + from
	default:
		return "sqlite3 -bail " + shell.Quote(s.Address().Path) + from
	}
}
