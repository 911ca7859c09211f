package java

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"certus/config/shorten"
	"certus/engine/lang"
	"certus/engine/lang/result"
	"certus/engine/record"
)

// reported is a test as a build tool gives it.
type reported struct {
	// Module is an absolute folder.
	Module  string         `json:"module"`
	Class   string         `json:"class"`
	Name    string         `json:"name"`
	Outcome result.Outcome `json:"outcome"`
	// Message starts with the exception's class.
	Message string  `json:"message"`
	Trace   string  `json:"trace"`
	TookMS  float64 `json:"took_ms"`
	// suite is the class to go by if Class is only a display name.
	suite, output string
}

// report is one run of a build tool, as run.sh wrote it.
type report struct {
	*result.Set
	sel record.SuiteSelection
	// sources holds the workspace's files by the simple names of their classes.
	sources    map[string][]string
	uncompiled map[string]bool
	// lacksDocker says that some test looked for Docker in vain.
	lacksDocker bool
}

func parseReport(set *result.Set, body string, sel record.SuiteSelection) error {
	r := report{set, sel, map[string][]string{}, map[string]bool{}, noDocker.MatchString(body)}
	for section := range strings.SplitSeq(body, "\x1e") {
		head, text, _ := strings.Cut(section, "\n")
		switch kind, file, _ := strings.Cut(head, " "); kind {
		case "end":
			return nil
		case "failed":
			return buildFailure(text)
		case "unbuilt":
			r.Mark(result.Everything, result.Unloaded, r.Relative(file)+": "+compilerMessage(text))
		case "unloaded":
			r.addUncompiled(r.Relative(file), text)
		case "sources":
			for line := range strings.Lines(text) {
				name := r.Relative(strings.TrimSuffix(line, "\n"))
				r.sources[lang.Stem(name)] = append(r.sources[lang.Stem(name)], name)
			}
		case "classes":
			for _, found := range classOfFile.FindAllStringSubmatch(text, -1) {
				r.sources[found[2]] = append(r.sources[found[2]], r.Relative(found[1]))
			}
		case "xml", "json":
			tests, err := parseTests(kind, file, text)
			if err != nil {
				return result.Malformed(err)
			}
			for _, t := range tests {
				r.add(t)
			}
		}
	}
	return result.ErrUnfinished
}

var classOfFile = regexp.MustCompile(`(?m)^(.*):[a-z ]*class +(\S+)$`)

func parseTests(format, file, text string) (tests []reported, err error) {
	if format == "xml" {
		return parseSurefire(file, text)
	}
	for line := range strings.Lines(text) {
		var t reported
		if err := json.Unmarshal([]byte(line), &t); err != nil {
			return nil, err
		}
		if !slices.Contains([]result.Outcome{result.Passed, result.Failed, result.Skipped}, t.Outcome) {
			return nil, fmt.Errorf("unknown outcome %q", result.Brief(string(t.Outcome)))
		}
		tests = append(tests, t)
	}
	return tests, nil
}

const maxComplaintRunes = 400

func buildFailure(text string) error {
	first, _, _ := strings.Cut(strings.ToValidUTF8(result.Plain(text), ""), "\n")
	message := "the build failed: " + shorten.Words(strings.TrimPrefix(first, "[ERROR] "), maxComplaintRunes)
	if strings.Contains(text, "offline") {
		message += " (tests run offline, so `setup` must fetch all that they need)"
	}
	return errors.New(message)
}

var (
	compilerError  = regexp.MustCompile(`\.java:(?:\[[\d,]*\]|\d+: error:) (.*)`)
	missingSymbol  = regexp.MustCompile(`^(?:.*\n){1,3}.*\bsymbol: +(.*)`)
	missingPackage = regexp.MustCompile(`package (\S+) does not exist`)
)

func compilerMessage(log string) string {
	at := compilerError.FindStringSubmatchIndex(log)
	if at == nil {
		return "it does not compile"
	}
	message := log[at[2]:at[3]]
	if symbol := missingSymbol.FindStringSubmatch(log[at[3]:]); symbol != nil && strings.Contains(message, "symbol") {
		message += ": " + symbol[1]
	}
	return message
}

// addUncompiled takes a changed file for one that gave no answer if all it is known to
// lack is a library. It might well pass with the library that the change adds for it.
func (r report) addUncompiled(file, log string) {
	r.uncompiled[file] = true
	i := slices.IndexFunc(r.sel.Files, func(f record.TestFileChange) bool { return f.Path == file })
	if i >= 0 && !slices.ContainsFunc(r.sel.Files[i].Tests, func(t record.DeclaredTest) bool { return t.Needs != "" }) {
		for _, pkg := range missingPackage.FindAllStringSubmatch(log, -1) {
			if isClass := strings.IndexFunc(pkg[1], unicode.IsUpper) == 0; !isClass && !sameProject(pkg[1], classOf(file)) {
				r.Mark(file, result.Crashed, "it needs "+pkg[1]+", which this commit's build lacks: add the library in a change of its own")
			}
		}
	}
	r.Mark(file, result.Unloaded, compilerMessage(log))
}

var (
	identifier = regexp.MustCompile(`^[\pL\pN_$]+`)
	methodName = regexp.MustCompile(`^([\pL\pN_$]+)($|[(\[{])`)
	// ofWholeClass matches the names under which a failure or a skip outside any test is reported.
	ofWholeClass = regexp.MustCompile(`^(|initializationError|executionError|classMethod|<beforeAll>|<afterAll>)$`)
	isAssertion  = regexp.MustCompile(`^[\w.$]*(Assert\w*Error|ComparisonFailure|MultipleFailuresError|\.verification\.[\w.]+)\b`)
	// losesItsFrames matches the errors of a test whose stack need not show it.
	losesItsFrames = regexp.MustCompile(`^[\w.$]*(Time(out|dOut)Exception|StackOverflowError)\b`)
	frame          = regexp.MustCompile(`(?m)^\s+at (?:\S*/)?([\pL\pN_.$]+)\.([^.(\s]+)\(`)
)

var (
	noDocker = regexp.MustCompile(`Could not find a valid Docker environment|attempts to find a Docker environment failed`)
	// failedEarlier matches how Spring and the JVM refuse to try again what has once failed to start.
	failedEarlier = regexp.MustCompile(`ApplicationContext failure threshold|Could not initialize class`)
)

const maxFrames = 30

func (r report) add(t reported) {
	module := r.Relative(t.Module)
	unit := r.locate(module, t.Class)
	if unit == "" && r.locate(module, t.suite) != "" {
		unit, t.Class = r.locate(module, t.suite), t.suite
	}
	c := result.Case{Name: t.Class + "." + t.Name, Unit: cmp.Or(unit, t.Class), Outcome: t.Outcome, Message: t.Message, TookMS: t.TookMS, Trace: t.Trace, Output: t.output}
	switch wholeClass := ofWholeClass.MatchString(t.Name) || t.Name == t.Class; {
	case r.uncompiled[unit]:
		return // An earlier try left its class behind.
	case r.lacksDocker && t.Outcome == result.Failed && (noDocker.MatchString(t.Trace) || failedEarlier.MatchString(t.Trace)):
		r.Mark(c.Unit, result.Crashed, "it needs Docker, which a twin does not have: point it at a datastore")
		return
	case wholeClass && t.Outcome == result.Failed:
		r.Mark(c.Unit, result.Unloaded, t.Message)
		return
	case wholeClass:
		return
	}
	if module != "" {
		c.Name = module + "/" + c.Name
	}
	title := t.Name
	if match := methodName.FindStringSubmatch(title); match != nil {
		title = match[1]
	}
	c.Titles = append(strings.Split(simpleName(t.Class), "$"), title)
	if t.Outcome == result.Failed {
		r.explain(&c, title)
	}
	r.Add(c)
}

// explain says where a failure came from. An error that never passed through the test's own method came from a hook.
func (r report) explain(c *result.Case, method string) {
	frames, started := frame.FindAllStringSubmatch(c.Trace, -1), false
	for _, f := range frames {
		started = started || f[2] == method || strings.HasPrefix(f[2], "lambda$"+method+"$")
		if file := r.locate("", f[1]); file != "" && len(c.Frames) < maxFrames {
			c.Frames = append(c.Frames, r.Root+"/"+file)
		}
	}
	switch {
	case isAssertion.MatchString(c.Message):
		c.Cause = result.Assertion
	case !started && len(frames) > 0 && !losesItsFrames.MatchString(c.Message):
		c.Outcome = result.Unstarted
	}
}

// locate returns the file of a class, or "". Of namesakes it takes the one that is nearest within a module.
func (r report) locate(module, class string) (found string) {
	outer, _, _ := strings.Cut(class, "$")
	folder, best := strings.TrimSuffix(path.Dir("/"+strings.ReplaceAll(outer, ".", "/")), "/"), 0
	for _, file := range r.sources[simpleName(outer)] {
		_, inModule := lang.Within(module, file)
		if !strings.HasSuffix("/"+path.Dir(file), folder) {
			continue
		}
		fit := 1
		if inModule {
			fit = 2
		}
		if fit > best || fit == best && len(file) < len(found) {
			found, best = file, fit
		}
	}
	return found
}
