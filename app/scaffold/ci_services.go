package scaffold

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"certus/app/scaffold/pipeline"
	"certus/config"
	"certus/config/shell"
	"certus/sandbox/wire"
)

func (d *draft) needsVector(compose composition) bool {
	all := slices.Clone(compose.datastores)
	for _, job := range d.jobs {
		for _, s := range job.Services {
			db, _ := datastoreOf(s.Name, s.Image)
			all = append(all, db)
		}
	}
	return slices.ContainsFunc(all, func(db datastore) bool { return slices.Contains(db.extensions, "vector") })
}

func isSQLServer(kind config.DatastoreKind) bool {
	return kind == config.Postgres || kind == config.MySQL
}

// addCIServices declares the datastores that run beside the tests. A matrix
// starts them all for every cell, so only those that the cell uses are taken.
func (d *draft) addCIServices() {
	var tested []config.DatastoreKind
	for _, test := range d.followed {
		var values []string
		for _, value := range test.command.Env {
			values = append(values, value.Text)
		}
		mentions := func(scheme string) bool {
			return slices.ContainsFunc(values, func(value string) bool { return strings.HasPrefix(value, scheme) })
		}
		for _, s := range test.job.Services {
			db, ok := datastoreOf(s.Name, s.Image)
			if !ok {
				if s.Image != "" && pipeline.Known(s.Image) && s.Image != "docker" {
					d.note("The service %s of %s has no counterpart here.", s.Image, s.At)
				}
				continue
			}
			if usesAnother := mentions("sqlite") || mentions("postgres") || mentions("mysql"); isSQLServer(db.kind) && usesAnother && !mentions(string(db.kind)) {
				continue
			}
			d.addDatastore(db)
			tested = append(tested, db.kind)
			kept := d.datastoreOfKind(db.kind)
			kept.extensions = appendNew(kept.extensions, db.extensions...)
			kept.expectAsImageDoes(func(name string) string { return s.Env[name].Text })
			d.comments[line{"datastores", kept.name}] = from(s.At)
			d.noteVersion(s.At.File, s.Image, *kept)
		}
	}
	// The database's variables would otherwise lead to another server, from compose.
	if slices.ContainsFunc(tested, isSQLServer) {
		d.datastores = slices.DeleteFunc(d.datastores, func(db datastore) bool { return isSQLServer(db.kind) && !slices.Contains(tested, db.kind) })
	}
}

// startsServer matches the programs by which a job may start a datastore, or use one that its machine has.
var startsServer = regexp.MustCompile(`docker|podman|compose|^(service|systemctl|psql|pg_\w+|createdb|mysql\w*|mongo\w*|redis[\w-]*)$`)

// ciNeedsNoServer reports whether CI runs every suite with no datastore beside it.
func (d *draft) ciNeedsNoServer() bool {
	return len(d.followed) > 0 && !slices.ContainsFunc(d.followed, func(test *ciTest) bool {
		isInCI := test.found() && test.job.Name != "" && test.job.Name != pipeline.DevContainer
		return !isInCI || len(test.job.Services) > 0 || slices.ContainsFunc(test.commands(), func(c pipeline.Command) bool { return startsServer.MatchString(c.Program()) })
	})
}

func (d *draft) datastoreOfKind(kind config.DatastoreKind) *datastore {
	if i := slices.IndexFunc(d.datastores, func(s datastore) bool { return s.kind == kind }); i >= 0 {
		return &d.datastores[i]
	}
	return nil
}

// sqlName matches the names that are safe to write into SQL.
var sqlName = regexp.MustCompile(`^\w[\w-]{0,62}$`)

// expect notes an account and some databases that the project may name, unless the server has them anyway.
func (db *datastore) expect(account string, databases ...string) {
	isNew := func(name string) bool {
		return sqlName.MatchString(name) && !slices.Contains([]string{"postgres", "mysql", wire.StoreUser}, name) && isSQLServer(db.kind)
	}
	// MariaDB's application account may not make others.
	if isNew(account) && db.kind == config.Postgres {
		db.accounts = appendNew(db.accounts, account)
	}
	for _, name := range databases {
		if isNew(name) {
			db.databases = appendNew(db.databases, name)
		}
	}
}

// expectAsImageDoes notes what the official images make of a container's variables.
func (db *datastore) expectAsImageDoes(variable func(name string) string) {
	db.expect(variable("POSTGRES_USER"), variable("POSTGRES_USER"), variable("POSTGRES_DB"), variable("MYSQL_DATABASE"), variable("MARIADB_DATABASE"))
}

// client is the command that connects to the datastore's own database.
func (db *datastore) client() string {
	if db.kind == config.MySQL {
		return fmt.Sprintf("mariadb -h 127.0.0.1 -u %[1]s -p%[2]s %[1]s", wire.StoreUser, wire.StorePassword)
	}
	return "psql -X -v ON_ERROR_STOP=1 -h 127.0.0.1 -U " + wire.StoreUser
}

// createAccounts is the command that makes what the project expects, or "". PostgreSQL here takes any password.
func (db *datastore) createAccounts() (run string) {
	for _, name := range db.accounts {
		run += " -c " + shell.Quote(`create role "`+name+`" superuser login`)
	}
	for _, name := range db.databases {
		if db.kind == config.MySQL {
			run += " -e " + shell.Quote("create database if not exists `"+name+"`;")
		} else {
			run += " -c " + shell.Quote(`create database "`+name+`" template template0 encoding utf8 locale "C.UTF-8"`)
		}
	}
	if run == "" {
		return ""
	}
	return db.client() + run
}
