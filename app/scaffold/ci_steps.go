package scaffold

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"certus/app/scaffold/pipeline"
	"certus/config"
	"certus/config/shell"
)

// stepKind is what a command does for the tests that follow it.
type stepKind int

const (
	// noStep installs, lints or reports, which the draft does in its own way or not at all.
	noStep stepKind = iota
	installsPackages
	prepares
	migratesDatabase
)

var (
	migration       = regexp.MustCompile(`(?i)(^|[ :/_-])(migrate|migrations?|(db|alembic) upgrade|db[ :](push|setup|init|create|seed|reset)|init-?db|loaddata|goose .*up|dbmate up)($|[ :._-])`)
	createsDatabase = regexp.MustCompile(`db[ :]create\b`)
	// onlyChecks matches a command that looks at migrations or builds and leaves nothing for the tests.
	onlyChecks  = regexp.MustCompile(`makemigrations|--check|--dry-run|--noEmit|^ [\w:-]*(tsc|typecheck)|[ :-](diff|status|down|rollback|check|lint|docs?|docker|storybook|types?|watch)($|[ :])`)
	preparation = regexp.MustCompile(`(?i)(^|[ :_-])(build|compile|compilemessages|collectstatic|generate|codegen|bundle|tsc|tsup|webpack|rollup)($|[ :_-])`)
	// ownProgram matches the programs whose building is the runner's job, or that a twin does not have.
	ownProgram = regexp.MustCompile(`^(echo|printf|git|curl|wget|rm|docker.*|podman|cargo|rustup|mvnw?|gradlew?|pip|pipx|uv|poetry|pdm|hatch|build|sphinx.*|mkdocs|npm|yarn|pnpm|make|tox|goreleaser)$`)
	// notForTwins matches the packages of servers that datastores stand in for, and of CI's own tools.
	notForTwins = regexp.MustCompile(`^(postgresql(-\d.*|-contrib|-client-\d+)?|(mysql|mariadb|redis)(-server.*)?|mongo.*|docker.*|google-chrome.*|firefox.*|chromium.*|python[\d.]*(-.*)?|nodejs|npm|sudo|snapd|gcc-.*-linux-.*|.*mingw.*|musl-tools|qemu.*)$`)
	debianName  = regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]+$`)
)

// stepOf classifies a command, or a package script by its name.
func stepOf(c pipeline.Command) stepKind {
	line, program := strings.Join(c.Words, " "), c.Program()
	if c.Script != "" {
		line, program = " "+c.Script, ""
	}
	switch {
	case program == "apt-get" || program == "apt":
		return installsPackages
	case !pipeline.Known(line + c.Dir), c.Redirected, onlyChecks.MatchString(line), ownProgram.MatchString(program):
		return noStep
	case program == "cp" || program == "mkdir" || program == "touch":
		// What lies outside the checkout is CI's own.
		if slices.ContainsFunc(c.Words[1:], func(word string) bool { return path.IsAbs(word) || strings.ContainsAny(word, "~*") }) {
			return noStep
		}
		return prepares
	case program == "go" && !strings.HasPrefix(line, "go run "):
		return noStep // What Go generates is committed.
	case program == "psql" && slices.Contains(c.Words, "-f"), migration.MatchString(line):
		return migratesDatabase
	case preparation.MatchString(line):
		return prepares
	}
	return noStep
}

// steps lists the commands that do something for the tests. A package script stays whole, so that a change to it is followed.
func steps(commands []pipeline.Command) (found []pipeline.Command) {
	for _, c := range commands {
		if stepOf(c) != noStep && (c.Script != "" || len(c.Calls) == 0) {
			found = append(found, c)
		} else if !onlyChecks.MatchString(" " + c.Script) {
			found = append(found, steps(c.Calls)...)
		}
	}
	return found
}

func needsNode(c pipeline.Command) bool {
	return c.Script != "" || c.InPackage || slices.ContainsFunc(c.Wrapper, func(word string) bool {
		return slices.Contains([]string{"npx", "npm", "pnpm", "yarn"}, word)
	})
}

// ciBuilds reports whether a step before any of the tests needs the Node project.
func (d *draft) ciBuilds(p *nodeProject) bool {
	return slices.ContainsFunc(d.followed, func(test *ciTest) bool {
		return slices.ContainsFunc(steps(test.before), func(c pipeline.Command) bool { return c.Dir == p.dir && needsNode(c) })
	})
}

// managerOf is the program that runs the scripts in dir.
func (d *draft) managerOf(dir string) string {
	manager := "npm"
	for _, p := range d.nodes {
		if p.manager != "" && within(dir, p.dir) {
			manager = p.manager
		}
	}
	return manager
}

// lineOf writes a step for a twin, with the variables that the environment does not give it.
func (d *draft) lineOf(c pipeline.Command, services ...pipeline.Service) string {
	var run string
	for _, name := range usable(c.Env) {
		own := onLoopback(c.Env[name].Text, services)
		if shared, isSet := d.env[name]; !isSet || shared != escapeValue(own) && !strings.Contains(shared, "${datastores.") {
			run += name + "=" + shell.Word(own) + " "
		}
	}
	isBasic := slices.Contains([]string{"cp", "mkdir", "touch", "node", "sh", "bash"}, c.Program())
	switch db := d.datastoreOfKind(config.Postgres); {
	case c.Script != "":
		run += d.managerOf(c.Dir) + " run " + shell.Word(c.Script)
	case c.Program() == "psql" && db != nil:
		run = db.client() + " " + words(keepFlags(c.Words, sqlFileFlag))
	case c.Program() == "mkdir":
		run = words(append([]string{"mkdir", "-p"}, slices.DeleteFunc(slices.Clone(c.Words[1:]), func(word string) bool { return word == "-p" })...))
	case path.Ext(c.Words[0]) == ".py":
		run += "python3 " + words(c.Words)
	case len(c.Wrapper) > 0 && c.Wrapper[len(c.Wrapper)-1] == "-m":
		run += "python3 -m " + words(c.Words)
	case needsNode(c) && !isBasic:
		run += "npx --no-install " + words(c.Words)
	default:
		run += words(c.Words)
	}
	return inDir(c.Dir, run)
}

var sqlFileFlag = regexp.MustCompile(`^(-f)$`)

// addCISteps takes over what CI does before the tests: system packages, building and migrating.
func (d *draft) addCISteps() {
	var migrations []string
	var source pipeline.Place
	for _, test := range d.followed {
		for _, c := range steps(test.before) {
			switch stepOf(c) {
			case installsPackages:
				d.addCIPackages(c)
			case prepares:
				if slices.Contains(c.Words, "compilemessages") {
					d.install("gettext")
				}
				d.addBuild(d.lineOf(c, test.job.Services...), from(c.At))
			case migratesDatabase:
				run := d.lineOf(c, test.job.Services...)
				if createsDatabase.MatchString(run) {
					run += " || true" // The datastore may have it already.
				}
				migrations, source = appendNew(migrations, run), c.At
			}
		}
	}
	if len(migrations) > 0 {
		d.setMigration(migrations, from(source))
	}
}

func (d *draft) addCIPackages(c pipeline.Command) {
	start := slices.Index(c.Words, "install")
	for i := start + 1; start > 0 && i < len(c.Words); i++ {
		if name := c.Words[i]; debianName.MatchString(name) && !notForTwins.MatchString(name) && c.Words[i-1] != "-t" {
			d.install(name)
			d.comments[line{"packages", name}] = from(c.At)
		}
	}
}

// addBuild adds a command once, with the first reason that is given for it.
func (d *draft) addBuild(run, why string) {
	if i := slices.IndexFunc(d.build, func(c command) bool { return c.run == run }); i < 0 {
		d.build = append(d.build, command{run, why})
	} else if d.build[i].why == "" {
		d.build[i].why = why
	}
}

// setMigration makes some commands the service that runs first, in place of a guess.
func (d *draft) setMigration(commands []string, why string) {
	if commands = slices.Clone(commands); len(commands) > 1 {
		for i, run := range commands {
			commands[i] = "(" + run + ")"
		}
	}
	d.services = slices.DeleteFunc(d.services, func(s service) bool { return s.name == "migrate" })
	d.services = slices.Insert(d.services, 0, service{"migrate", strings.Join(commands, " && "), ".", 0})
	d.comments[line{"services", "migrate"}] = why
}
