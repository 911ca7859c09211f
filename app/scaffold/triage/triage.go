// Package triage reads a log for the usual reasons why a project does not
// install, start or pass in a new environment.
package triage

import (
	"regexp"
	"slices"
	"strings"
)

// Kind is a sort of cause. Its comment says what a Cause's Name then holds.
type Kind string

// The kinds.
const (
	SystemPackage  Kind = "system package"  // Debian's packages, parted by spaces
	UnknownPackage Kind = "unknown package" // a name that Debian does not have
	Variable       Kind = "variable"        // its name
	Datastore      Kind = "datastore"       // the port that refused
	Socket         Kind = "socket"          // nothing: PostgreSQL is sought by a file
	Account        Kind = "account"         // PostgreSQL's role
	Database       Kind = "database"        // its name
	Migration      Kind = "migration"       // nothing
	Path           Kind = "path"            // a file or folder, or nothing if the log does not say which
	StaticFiles    Kind = "static files"    // nothing
	Metadata       Kind = "metadata"        // a Python project that is not installed
	PythonModule   Kind = "python module"   // its name
	PythonTool     Kind = "python tool"     // a well-known requirement
	NewPython      Kind = "new python"      // nothing: a library needs what Python has dropped, or has no wheel for it
	InstallScript  Kind = "install script"  // nothing
	Peers          Kind = "peers"           // nothing: npm's peer dependencies conflict
	StaleLock      Kind = "stale lock"      // nothing
	Offline        Kind = "offline"         // nothing: Maven lacks what setup did not fetch
	Wrapper        Kind = "wrapper"         // nothing: Maven's could not fetch Maven
	Docker         Kind = "docker"          // nothing
	Memory         Kind = "memory"          // nothing
	Disk           Kind = "disk"            // nothing
)

// Cause is one thing that a log says is missing, and the line that says it.
type Cause struct {
	Kind       Kind
	Name, Line string
}

// sign is how logs word a kind of cause. The pattern's groups hold the name, which
// names translates, if it is set. A name that it lacks is passed over.
type sign struct {
	kind    Kind
	pattern *regexp.Regexp
	names   map[string]string
}

const variable = `([A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|SECRET|TOKEN|PORT|HOST|DEBUG)`

// signs are tried in order, and the first that matches a line takes it.
var signs = []sign{
	{Docker, regexp.MustCompile(`"docker": executable file not found|connect to the Docker daemon|Docker not found|/var/run/docker\.sock`), nil},
	{Offline, regexp.MustCompile(`in offline mode and the artifact`), nil},
	{Wrapper, regexp.MustCompile(`Failed to fetch \S+/apache-maven-|org\.apache\.maven\.wrapper\.|MavenWrapperMain`), nil},
	{UnknownPackage, regexp.MustCompile(`Unable to locate package ([\w.+-]+)|Package '([\w.+-]+)' has no installation candidate`), nil},
	{SystemPackage, regexp.MustCompile(`fatal error: ([\w/.+-]+\.h): No such file`), headers},
	{SystemPackage, regexp.MustCompile(`\b(lib[\w+-]+?)(?:-[\d.]+)?\.so[.\d]*: cannot open shared object|failed to find (libmagic)|(libpq) library not found`), libraries},
	{SystemPackage, regexp.MustCompile("Package '?([\\w.+-]+)'?,? (?:was not found in the pkg-config|required by .* not found)|The system library `([\\w.+-]+)` required"), pkgConfig},
	{SystemPackage, regexp.MustCompile(`([\w.+-]+): (?:command )?not found|"([\w.+-]+)"(?:: executable file not found| not found: exec)|spawn(?:Sync)? ([\w-]+) ENOENT|` +
		`No such file or directory: '([\w.+-]+)'$|command '([\w.+-]+)' failed: No such file|(pg_config) executable not found|Can't find (msgfmt)|linker .(cc). not found|` +
		`not found: (make)|Bad (git) executable|requires (cgo)\b|Can not find valid (pkg-config) name|Could not find any (Python) installation`), programs},
	{Disk, regexp.MustCompile(`(?i)no space left on device`), nil},
	{Memory, regexp.MustCompile(`heap out of memory|OutOfMemoryError|^MemoryError|signal: killed|^Killed$|exit code 137|signal: 9, SIGKILL`), nil},
	{Peers, regexp.MustCompile(`npm (?:error|ERR!) code ERESOLVE`), nil},
	{StaleLock, regexp.MustCompile("`npm ci` can only install packages when"), nil},
	{InstallScript, regexp.MustCompile(`Could not locate the bindings file|Cannot find module '[^']*\.node'|No native build was found|went wrong installing the "sharp"|failed to install correctly`), nil},
	{NewPython, regexp.MustCompile(`No module named '(?:distutils|imp|cgi|imghdr|crypt|pipes|asyncore|asynchat|smtpd|telnetlib|lib2to3)'|has no attribute '(?:ImpImporter|SafeConfigParser)'|` +
		`too few arguments to function ._PyLong_AsByteArray|has no member named .ob_digit|newer than PyO3's maximum|Failed building wheel for`), nil},
	{PythonTool, regexp.MustCompile(`No module named '(pkg_resources|setuptools|pytest|mock)'|unrecognized arguments: (--[a-z]+|-n)|fixture '(\w+)' not found|(async def) functions are not natively`), pythonTools},
	{Metadata, regexp.MustCompile(`No package metadata was found for ([\w.-]+)|The '([\w.-]+)' distribution was not found`), nil},
	{PythonModule, regexp.MustCompile(`No module named '?([\w.]+)`), nil},
	{Socket, regexp.MustCompile(`\.s\.PGSQL\.5432`), nil},
	{Account, regexp.MustCompile(`role "([\w-]+)" does not exist`), nil},
	{Database, regexp.MustCompile("database [\"`]([\\w-]+)[\"`] does not exist|Unknown database '([\\w-]+)'"), nil},
	{Datastore, regexp.MustCompile(`(?i)(?:ECONNREFUSED|Error 111 connecting to|reach database server at).{1,20}?\b(5432|3306|6379|27017)\b|` +
		`(?:localhost|127\.0\.0\.1|::1).{0,20}?\b(5432|3306|6379|27017)\b.{0,30}(?:refused|Errno 111)`), nil},
	{Migration, regexp.MustCompile("no such table|relation \"[^\"]+\" does not exist|Table '[^']+' doesn't exist|The table `[^`]+` does not exist"), nil},
	{StaticFiles, regexp.MustCompile(`Missing staticfiles manifest entry`), nil},
	{Variable, regexp.MustCompile(`KeyError: '` + variable + `'|Set the ` + variable + ` environment|The ` + variable + ` setting must not be empty|` +
		variable + ` not found\. Declare it|"` + variable + `" is required|^\s*` + variable + `: (?:undefined|Required|\[ 'Required' \])|` +
		`(?i:env(?:ironment)? var(?:iable)?s?)(?: not found| not set)?:? ["'` + "`" + `$]?` + variable + `["'` + "`" + `]?(?:\.?$| (?:is )?(?:not (?:set|defined|found)|required|missing|must))|` +
		`\b` + variable + `["'` + "`" + `]? (?:(?i:env(?:ironment)? var(?:iable)?) )?(?:is not set|must be (?:set|defined)|is required|is missing|not set)|` +
		`Could not resolve placeholder '` + variable + `'`), nil},
	{Path, regexp.MustCompile(`unable to open database file|because the directory does not exist`), nil},
	{Path, regexp.MustCompile(`No such file or directory: '([^']+)'|ENOENT: no such file or directory, \w+ '([^']+)'|\b(?:open|stat) (\S+): no such file or directory|` +
		`Cannot find module '([./][^']*)'|Failed to (?:load url|resolve import) "?([./][^\s"]*)|pattern (\S+): no matching files found|Directory '([^']+)' does not exist|` +
		`^node: (\S+): not found|Error reading (\S+)\. Are you sure webpack`), nil},
}

const (
	maxLine   = 2000
	maxCauses = 20
	// maxLog is how much of each end of a log is read.
	maxLog = 512 << 10
)

var colour = regexp.MustCompile(`\x1b\[[0-9;]*m`)

func lines(log string) (lines []string) {
	if len(log) > 2*maxLog {
		log = log[:maxLog] + "\n" + log[len(log)-maxLog:]
	}
	seen := map[string]bool{"": true}
	for line := range strings.Lines(log) {
		if line = strings.TrimSpace(colour.ReplaceAllString(line[:min(len(line), maxLine)], "")); !seen[line] {
			seen[line], lines = true, append(lines, strings.ToValidUTF8(line, ""))
		}
	}
	return lines
}

// isNoFault matches the lines that may word an error that did not happen: a traceback's code, and Maven's remarks.
var isNoFault = regexp.MustCompile(`^\[INFO\]|^(>\s*)?(\d+\s*\||(raise|throw|assert|expect|except|with|if|#|//)\b)`)

// Causes returns what a log says is missing, each once, in its order.
func Causes(log string) (causes []Cause) {
	for _, line := range lines(log) {
		if isNoFault.MatchString(line) {
			continue
		}
		cause, ok := causeIn(line)
		isNew := !slices.ContainsFunc(causes, func(c Cause) bool { return c.Kind == cause.Kind && c.Name == cause.Name })
		if ok && isNew && len(causes) < maxCauses {
			causes = append(causes, cause)
		}
	}
	return causes
}

var capitals = regexp.MustCompile(variable)

// Naming returns a cause for each of some variables that a complaint names, in whatever words.
func Naming(log string, variables []string) (causes []Cause) {
	for _, line := range lines(log) {
		if isNoFault.MatchString(line) || !complaint.MatchString(line) {
			continue
		}
		for _, name := range capitals.FindAllString(line, maxCauses) {
			if slices.Contains(variables, name) && len(causes) < maxCauses {
				causes = append(causes, Cause{Variable, name, line})
			}
		}
	}
	return causes
}

func causeIn(line string) (Cause, bool) {
	for _, s := range signs {
		match := s.pattern.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		name := strings.Join(match[1:], "")
		if s.names != nil {
			if name = s.names[name]; name == "" {
				continue
			}
		}
		return Cause{s.kind, name, line}, true
	}
	return Cause{}, false
}

// complaint leaves out the lines, marked +, in which pytest spells out an assertion's parts.
var complaint = regexp.MustCompile(`(?i)^E {2,}[^ +]|^[×╰├]|\b(\w*error|\w*exception|fatal|panic|failed|cannot|could not|couldn't|unable to|not found|denied|refused|timed out)\b`)

// Relevant picks up to n lines that say what went wrong: those with a known cause, then the
// first and last that complain, and failing those the end of the log.
func Relevant(log string, n int) []string {
	all := lines(log)
	var known, complaints []int
	for i, line := range all {
		if isNoFault.MatchString(line) {
			continue
		}
		if _, ok := causeIn(line); ok && len(known) < n/2 {
			known = append(known, i)
		} else if complaint.MatchString(line) && !strings.HasPrefix(line, "at ") {
			complaints = append(complaints, i)
		}
	}
	if room := n - len(known); len(complaints) > room {
		complaints = slices.Delete(complaints, room/2, len(complaints)-(room-room/2))
	}
	if len(known)+len(complaints) == 0 {
		return all[max(0, len(all)-n):]
	}
	var picked []string
	for _, i := range slices.Sorted(slices.Values(append(known, complaints...))) {
		picked = append(picked, all[i])
	}
	return picked
}
