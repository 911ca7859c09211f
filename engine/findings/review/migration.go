package review

import (
	"regexp"
	"strings"

	"certus/engine/record"
)

var (
	migrationPath = regexp.MustCompile(`(?i)(^|/)(migrations?|migrate|alembic|drizzle|flyway)/.*\.(sql|py|rb|php|[cm]?[jt]s)$|(^|/)(V\d[^/]*__[^/]*|[^/]*\.up|migrat[^/]*)\.sql$`)
	rollbackPath  = regexp.MustCompile(`(?i)([./_-](down|rollback|revert|undo)\.sql|(^|/)U\d[^/]*__[^/]*\.sql)$`)
	// direction matches where a migration's forward or backward half begins.
	direction = regexp.MustCompile(`(?i)^\s*(?:--\s*(?:\+goose |\+migrate |migrate:)|def (?:self\.)?|(?:module\.)?exports\.|` +
		`(?:export |public |async |function |const )*)(up|down|forward|backward|reverse)(?:s|grade)?(?:_\w+)?\s*(?:[(=:]|$)`)
	destructive = regexp.MustCompile(`(?i:\b(?:DROP\s+(?:TABLE|COLUMN|SCHEMA|DATABASE)\b|TRUNCATE\s+(?:TABLE\b|[\w."\x60]+\s*;)|DELETE\s+FROM\s+[\w."\x60]+\s*;))|` +
		`\bTRUNCATE \S|\bALTER TABLE \S+ DROP [a-z"\x60]\S*;|migrations\.(?:RemoveField|DeleteModel)\(|\b(?:drop_table|drop_column|remove_columns?)\b|` +
		`\.(?:dropTable|dropTableIfExists|dropColumns?|removeColumn)\(`)
	droppedTable = regexp.MustCompile(`(?i)DROP\s+TABLE\s+(?:IF\s+EXISTS\s+)?["\x60]?(\w+)`)
	// keptTable matches a table that is scratch, or is put back by a rename,
	// which is how SQLite alters one.
	keptTable = regexp.MustCompile(`(?i)(?:RENAME\s+TO|CREATE\s+TEMP(?:ORARY)?\s+TABLE)\s+["\x60]?(\w+)`)
)

func (r *reviewer) destructiveMigration(f *file) {
	if !migrationPath.MatchString(f.Path) || rollbackPath.MatchString(f.Path) || f.isTest() {
		return
	}
	text, kept := strings.Join(f.after, "\n"), map[string]bool{}
	if strings.Contains(text, "SeparateDatabaseAndState") {
		return
	}
	for _, match := range keptTable.FindAllStringSubmatch(text, -1) {
		kept[match[1]] = true
	}
	reindented := map[string]bool{}
	for _, line := range f.removed() {
		reindented[code(line)] = true
	}
	backward := false
	for i, line := range f.after {
		if match := direction.FindStringSubmatch(line); match != nil {
			backward = !strings.EqualFold(match[1], "up") && !strings.EqualFold(match[1], "forward")
		}
		statement := strings.TrimSpace(line)
		if strings.HasPrefix(statement, "migrations.") { // Django's next operation
			backward = false
		}
		forward, _, _ := strings.Cut(line, "reverse_sql")
		if backward || isComment(statement) || strings.HasPrefix(statement, "--") || !covers(f.Added, i+1) || !destructive.MatchString(forward) {
			continue
		}
		if table := droppedTable.FindStringSubmatch(line); !reindented[code(line)] && (table == nil || !kept[table[1]]) {
			r.remark("destructive-migration", record.Warning, f, i+1,
				"This migration drops tables, columns or rows, starting here. Check that nothing deployed still reads them, and that the data is kept or backed up.")
			return
		}
	}
}
