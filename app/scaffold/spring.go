package scaffold

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"certus/config"
)

var (
	springBoot = regexp.MustCompile(`org\.springframework\.boot|spring-boot-starter`)
	// springTestSettings matches the files that only tests read, and springSettings those of the default profile.
	springTestSettings = regexp.MustCompile(`(^|/)src/(test/resources/(config/)?application[^/]*|main/resources/(config/)?application-test)\.(properties|ya?ml)$`)
	springSettings     = regexp.MustCompile(`(^|/)src/main/resources/(config/)?application\.(properties|ya?ml)$`)
	// jdbcURL captures the kind of database, even where Testcontainers is to start it.
	jdbcURL = regexp.MustCompile(`(?m)^[^#\n]*?\bjdbc:(tc:)?(\w+):`)

	embeddedDriver = regexp.MustCompile(`com\.h2database|org\.hsqldb|org\.apache\.derby`)
	postgresDriver = regexp.MustCompile(`org\.postgresql`)
	mysqlDriver    = regexp.MustCompile(`mysql-connector`)
	mariadbDriver  = regexp.MustCompile(`mariadb-java-client`)
	springRedis    = regexp.MustCompile(`spring-boot-starter-data-redis`)
	springMongoDB  = regexp.MustCompile(`spring-boot-starter-data-mongodb`)
)

// jdbcKinds gives the datastore for each kind of URL that has one.
var jdbcKinds = map[string]config.DatastoreKind{"postgresql": config.Postgres, "postgis": config.Postgres, "mysql": config.MySQL, "mariadb": config.MySQL}

// connectSpring gives a Spring Boot application's tests the datastores that they expect.
// Variables outweigh all of its files, so tests that bring their own database must get none.
func (d *draft) connectSpring() {
	i := slices.IndexFunc(d.javas, func(p *javaProject) bool { return d.repo.mentions(p.builds, springBoot) })
	if i < 0 {
		return
	}
	p := d.javas[i]
	for name := range d.env {
		if _, fromCI := d.comments[line{"env", name}]; strings.HasPrefix(name, "SPRING_") && !fromCI {
			d.serviceEnv[name] = d.env[name]
			delete(d.env, name)
		}
	}
	set := func(name, value, why string) {
		d.env[name], d.comments[line{"env", name}] = value, why
		for _, s := range d.suites {
			delete(s.Env, name)
		}
	}
	if scheme, inContainer, file := d.springDatabase(p); jdbcKinds[scheme] != "" {
		db := datastore{name: "db", kind: jdbcKinds[scheme]}
		if scheme == "postgis" {
			scheme, db.extensions = "postgresql", []string{"postgis"}
		}
		d.addDatastore(db)
		ref := "${datastores." + d.datastoreOfKind(db.kind).name + "."
		if file != "" {
			set("SPRING_DATASOURCE_URL", "jdbc:"+scheme+"://"+ref+"host}:"+ref+"port}/"+ref+"database}", "From "+file+".")
		}
		set("SPRING_DATASOURCE_USERNAME", ref+"user}", "")
		set("SPRING_DATASOURCE_PASSWORD", ref+"password}", "")
		if inContainer {
			driver := map[string]string{"postgresql": "org.postgresql.Driver", "mysql": "com.mysql.cj.jdbc.Driver", "mariadb": "org.mariadb.jdbc.Driver"}[scheme]
			set("SPRING_DATASOURCE_DRIVER_CLASS_NAME", driver, "In place of Testcontainers' own.")
		}
	}
	if d.repo.mentions(p.builds, springRedis) {
		d.addDatastore(datastore{name: "redis", kind: config.Redis})
		set("SPRING_DATA_REDIS_URL", "${datastores."+d.datastoreOfKind(config.Redis).name+".url}", "")
	}
	if d.repo.mentions(p.builds, springMongoDB) {
		d.addMongoDB()
		url := "${datastores." + d.datastoreOfKind(config.MongoDB).name + ".url}"
		set("SPRING_DATA_MONGODB_URI", url, "")
		set("SPRING_MONGODB_URI", url, "Its name from Spring Boot 4.")
	}
}

// springDatabase returns the scheme of the tests' database, and the file that shows it. There is no file if CI sets the URL.
func (d *draft) springDatabase(p *javaProject) (scheme string, inContainer bool, file string) {
	if url := jdbcURL.FindStringSubmatch(cmp.Or(p.test.command.Env["SPRING_DATASOURCE_URL"].Text, p.test.job.Env["SPRING_DATASOURCE_URL"].Text)); url != nil && url[1] == "" {
		return url[2], false, ""
	}
	for _, file := range slices.Concat(d.repo.under(p.dir, springTestSettings.MatchString), d.repo.under(p.dir, springSettings.MatchString)) {
		if url := jdbcURL.FindStringSubmatch(d.repo.text(file)); url != nil {
			return url[2], url[1] != "", file
		}
	}
	switch {
	case d.repo.mentions(p.builds, embeddedDriver):
	case d.repo.mentions(p.builds, postgresDriver):
		scheme = "postgresql"
	case d.repo.mentions(p.builds, mysqlDriver):
		scheme = "mysql"
	case d.repo.mentions(p.builds, mariadbDriver):
		scheme = "mariadb"
	}
	return scheme, false, "the driver in " + p.builds[0]
}
