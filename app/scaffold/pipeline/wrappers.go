package pipeline

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	quoting "certus/config/shell"
)

// wrappers gives the programs that run another, and for each its flags that take a value.
var wrappers = map[string]string{
	"sudo": "-u", "env": "-u", "cross-env": "", "exec": "", "command": "", "nice": "-n", "xvfb-run": "-s -n", "travis_retry": "",
	"npx": "-p --package", "npm exec": "", "pnpm exec": "", "yarn exec": "", "dotenv": "-e -v -c", "env-cmd": "-f -e",
	"c8": istanbulFlags, "nyc": istanbulFlags, "istanbul cover": "-x --dir --report",
	"uv run":     "--extra --group --only-group --no-group --with --with-requirements --python -p --package --env-file --resolution",
	"poetry run": "", "pdm run": "", "pipenv run": "", "hatch run": "", "rye run": "",
	"coverage run": "--source --omit --include --rcfile --data-file --concurrency",
	"python":       "-W -X",
}

const istanbulFlags = "-r --reporter -n --include -x --exclude -e --extension -o --reports-dir --report-dir --temp-directory --src -c --config --lines --branches --functions --statements"

var (
	assignment = regexp.MustCompile(`(?s)^([A-Za-z_]\w*)=(.*)$`)
	// numbered matches the names that Python's programs also go by.
	numbered = regexp.MustCompile(`^(python|pip|coverage)3[\d.]*$`)
)

// unwrap takes the wrappers off a command, so that `uv run coverage run -m pytest` is pytest.
func unwrap(c *Command) {
	for len(c.Words) > 1 {
		name, length := numbered.ReplaceAllString(c.Program(), "$1"), 1
		if _, ok := wrappers[name+" "+c.Words[1]]; ok {
			name, length = name+" "+c.Words[1], 2
		}
		valued, ok := wrappers[name]
		if !ok {
			break
		}
		for ; length < len(c.Words); length++ {
			word := c.Words[length]
			if match := assignment.FindStringSubmatch(word); match != nil {
				c.Env[match[1]] = Value{match[2], c.At}
			} else if slices.Contains(strings.Fields(valued), word) {
				length++
			} else if !strings.HasPrefix(word, "-") {
				break
			}
		}
		if length >= len(c.Words) || name == "python" && slices.Contains(c.Words[:length], "-c") {
			break
		}
		c.Wrapper, c.Words = append(c.Wrapper, c.Words[:length]...), c.Words[length:]
	}
	if name := numbered.ReplaceAllString(c.Program(), "$1"); name != c.Program() {
		c.Words[0] = name
	}
}

var shellScript = regexp.MustCompile(`^#!.*\b(ba|da|z)?sh\b`)

// follow fills in what a command runs, if the repository holds that.
func (r *reader) follow(c *Command, caller *shell) {
	s := &shell{dir: c.Dir, env: maps.Clone(c.Env), lasting: caller.lasting, depth: caller.depth + 1, inPackage: c.InPackage}
	switch args := c.Words[1:]; c.Program() {
	case "make":
		c.Calls = r.make(s, args)
	case "tox":
		c.Calls = r.tox(s, args)
	case "npm", "pnpm", "yarn":
		r.packageScript(c, s)
	case "run-s", "run-p", "npm-run-all":
		c.Calls = r.eachScript(s, args, c.At)
	case "glob":
		if len(args) > 2 && args[0] == "-c" {
			s.fixed = true
			c.Calls = r.run(s, args[1]+quoted(args[2:]), c.At)
		}
	case "sh", "bash", "source", ".":
		i := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") })
		if i > 0 && strings.HasSuffix(args[i-1], "c") {
			s.fixed = true
			c.Calls = r.run(s, args[i], c.At)
		} else if i >= 0 {
			c.Calls = r.file(s, within(c.Dir, args[i]), args[i+1:])
		}
	default:
		// Maven's and Gradle's wrappers stand for those programs.
		isWrapper := c.Program() == "mvnw" || c.Program() == "gradlew"
		if file := within(c.Dir, c.Words[0]); strings.Contains(c.Words[0], "/") && !isWrapper && shellScript.MatchString(r.text(file)) {
			c.Calls = r.file(s, file, args)
		}
	}
}

func quoted(words []string) (line string) {
	for _, word := range words {
		line += " " + quoting.Word(word)
	}
	return line
}

func (r *reader) file(s *shell, name string, args []string) []Command {
	s.locals = map[string][]string{"@": args, "*": args}
	return r.run(s, r.text(name), Place{name, 1})
}

func (r *reader) scriptsIn(dir string) map[string]string {
	if _, read := r.scripts[dir]; !read {
		var manifest struct{ Scripts map[string]string }
		_ = json.Unmarshal([]byte(r.text(path.Join(dir, "package.json"))), &manifest) // The draft says what is wrong with it.
		r.scripts[dir] = manifest.Scripts
	}
	return r.scripts[dir]
}

// managerCommand matches what a package manager does itself, whatever scripts there are.
var managerCommand = regexp.MustCompile(`^(i|install|ci|add|audit|cache|config|set|store|link|pack|publish|version|rebuild|dlx|global|workspaces?)$`)

// packageScript follows `npm run NAME` and its like. Yarn and pnpm run an installed program by the same words.
func (r *reader) packageScript(c *Command, s *shell) {
	args, named := c.Words[1:], false
	for len(args) > 0 && (strings.HasPrefix(args[0], "-") || !named && (args[0] == "run" || args[0] == "run-script")) {
		flag, value, joined := strings.Cut(args[0], "=")
		if args = args[1:]; slices.Contains([]string{"--prefix", "--cwd", "--dir", "-C"}, flag) {
			if !joined && len(args) > 0 {
				value, args = args[0], args[1:]
			}
			s.dir = within(s.dir, value)
		} else if slices.Contains([]string{"--filter", "-F", "-r", "--recursive", "-w", "--workspace"}, flag) {
			return // It runs in other folders.
		}
		named = named || strings.HasPrefix(flag, "run")
	}
	if len(args) == 0 || !named && managerCommand.MatchString(args[0]) {
		return
	}
	name, scripts := args[0], r.scriptsIn(s.dir)
	if name == "t" {
		name = "test"
	}
	if c.Dir = s.dir; scripts[name] == "" {
		if c.Program() != "npm" {
			c.Wrapper, c.Words = append(c.Wrapper, c.Program(), "exec"), args
		}
		return
	}
	c.Script, s.inPackage, s.fixed = name, true, true
	if scripts["pre"+name] != "" {
		c.Calls = r.run(s.fork(), c.Program()+" run "+quoting.Word("pre"+name), r.scriptPlace(s.dir, "pre"+name))
	}
	line := scripts[name] + quoted(slices.DeleteFunc(slices.Clone(args[1:]), func(arg string) bool { return arg == "--" }))
	c.Calls = append(c.Calls, r.run(s, line, r.scriptPlace(s.dir, name))...)
}

func (r *reader) scriptPlace(dir, name string) Place {
	file := path.Join(dir, "package.json")
	text := r.text(file)
	start := max(strings.Index(text, `"scripts"`), 0)
	r.spend(len(text) / 10_000)
	return Place{file, 1 + strings.Count(text[:start+max(strings.Index(text[start:], `"`+name+`"`), 0)], "\n")}
}

// eachScript follows npm-run-all, whose arguments are globs of scripts.
func (r *reader) eachScript(s *shell, globs []string, at Place) (commands []Command) {
	names := slices.Sorted(maps.Keys(r.scriptsIn(s.dir)))
	for _, glob := range globs {
		for _, name := range names {
			if !r.spend(1) {
				return commands
			}
			if ok, _ := path.Match(glob, name); ok {
				commands = append(commands, r.run(s.fork(), "npm run "+quoting.Word(name), at)...)
			}
		}
	}
	return commands
}
