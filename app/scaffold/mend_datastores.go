package scaffold

import (
	"regexp"
	"strings"

	"certus/app/scaffold/triage"
	"certus/config"
)

var imageByPort = map[string]string{"5432": "postgres", "3306": "mysql", "6379": "redis", "27017": "mongo"}

func datastoreMend(db datastore, why string) Mend {
	return Mend{Edit: "add a " + string(db.kind) + " datastore", edit: func(d *draft) {
		d.addDatastore(db)
		d.comments[line{"datastores", d.datastoreOfKind(db.kind).name}] = why
	}}
}

func (d *draft) mendDatastore(c triage.Cause) Mend {
	sql := d.datastoreOfKind(config.Postgres)
	if strings.Contains(c.Line, "Unknown database") {
		sql = d.datastoreOfKind(config.MySQL)
	}
	switch db, known := datastoreOf(imageByPort[c.Name], imageByPort[c.Name]); {
	case c.Kind == triage.Datastore && known && d.datastoreOfKind(db.kind) == nil:
		return datastoreMend(db, because(c))
	case c.Kind == triage.Socket:
		return Mend{Edit: "reach PostgreSQL by its port", edit: func(d *draft) {
			d.addDatastore(datastore{name: "db", kind: config.Postgres})
			for _, name := range []string{"PGHOST", "PGUSER"} {
				value, _ := d.connect(name, "")
				d.setVariable(name, value, because(c), InService)
			}
		}}
	case sql == nil || sql.seed != "":
	case c.Kind == triage.Account:
		return Mend{Edit: "create the role " + c.Name, edit: func(d *draft) { d.datastoreOfKind(sql.kind).expect(c.Name) }}
	case c.Kind == triage.Database:
		return Mend{Edit: "create the database " + c.Name, edit: func(d *draft) { d.datastoreOfKind(sql.kind).expect("", c.Name) }}
	}
	return Mend{}
}

// mendSilentDatastore adds a server that the project has a driver for, and that its tests name. A client may hang or exit without saying why.
func (d *draft) mendSilentDatastore() Mend {
	tests := d.repo.under(".", isTestSource)
	for _, driver := range drivers {
		db, _ := datastoreOf(driver.image, driver.image)
		if d.datastoreOfKind(db.kind) == nil && d.uses(driver) && d.repo.mentions(tests, regexp.MustCompile(driver.image)) {
			return datastoreMend(db, "The tests name it, and failed without it.")
		}
	}
	return Mend{}
}
