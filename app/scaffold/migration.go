package scaffold

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"certus/app/scaffold/pipeline"
	"certus/config"
	"certus/config/shell"
)

var (
	migrationScript = regexp.MustCompile(`^((db|database|prisma|knex)[:_-])?(migrat(e|ions?)([:_-](run|up|deploy|latest|test))?|push)$`)
	sqlMigration    = regexp.MustCompile(`(^|/)(migrations?|migrate|schema)/[^/]+\.sql$|(^|/)(schema|structure)\.sql$`)
	undoes          = regexp.MustCompile(`(?i)[._-]down\.sql$`)
)

// guessMigration returns the first of the usual ways to make the project's tables that has not been tried, or "".
func (d *draft) guessMigration() string {
	for _, run := range d.usualMigrations() {
		isRun := slices.ContainsFunc(d.services, func(s service) bool { return inDir(s.dir, s.run) == run })
		if !isRun && !slices.ContainsFunc(d.Mends, func(m Mend) bool { return strings.HasSuffix(m.Edit, ": "+printable(run)) }) {
			return run
		}
	}
	return ""
}

func (d *draft) usualMigrations() (all []string) {
	for _, p := range d.pythons {
		if p.site() != "" {
			all = append(all, inDir(p.site(), "python3 manage.py migrate --noinput"))
		}
		if d.repo.has(path.Join(p.dir, "alembic.ini")) {
			all = append(all, inDir(p.dir, "python3 -m alembic upgrade head"))
		}
	}
	for _, p := range d.nodes {
		for _, script := range slices.Sorted(maps.Keys(p.Scripts)) {
			if p.manager != "" && migrationScript.MatchString(script) && script != "push" {
				all = append(all, inDir(p.dir, p.manager+" run "+script))
			}
		}
		for _, tool := range [][2]string{{"prisma", "prisma db push"}, {"knex", "knex migrate:latest"}, {"sequelize-cli", "sequelize-cli db:migrate"}, {"drizzle-kit", "drizzle-kit migrate"}} {
			if p.manager != "" && p.requires(tool[0]) {
				all = append(all, inDir(p.dir, "npx --no-install "+tool[1]))
			}
		}
	}
	if run := d.loadSQL(); run != "" {
		all = append(all, run)
	}
	for _, c := range steps(pipeline.Expand(d.repo.tree(), ".", "make migrate")) {
		if stepOf(c) == migratesDatabase {
			all = append(all, d.lineOf(c))
		}
	}
	return all
}

// loadSQL is the command that feeds a folder of plain SQL to each of the server's databases, or "".
func (d *draft) loadSQL() string {
	i := slices.IndexFunc(d.datastores, func(db datastore) bool { return isSQLServer(db.kind) })
	files := d.repo.under(".", func(file string) bool {
		return sqlMigration.MatchString(file) && !aside.MatchString(file) && !undoes.MatchString(file)
	})
	if i < 0 || len(files) == 0 {
		return ""
	}
	db, glob := &d.datastores[i], shell.Word("./"+files[0])
	if len(files) > 1 && path.Dir(files[0]) == path.Dir(files[1]) {
		glob = shell.Word("./"+path.Dir(files[0])) + "/*.sql"
	}
	client := db.client() + ` -d "$db"`
	if db.kind == config.MySQL {
		client = strings.TrimSuffix(db.client(), " app") + ` "$db"`
	}
	// Some tools keep the way back in a file of its own, and some below a comment.
	return "for db in " + words(append([]string{"app"}, db.databases...)) + "; do for file in $(ls -v " + glob + ` | grep -v 'down\.sql$'); do ` +
		`sed -E '/^-- *(\+goose|\+migrate|migrate:) *[dD]own/,$d' "$file" | ` + client + " || exit; done; done"
}
