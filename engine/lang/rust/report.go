package rust

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"certus/engine/lang/result"
	"certus/engine/record"
)

// doctests is the unit of them all, since a file's name would also stand for its other tests.
const doctests = "doctests"

// event is a line of the test harness's JSON.
type event struct {
	Type, Event, Name, Stdout, Message string
	Seconds                            float64 `json:"exec_time"`
}

// diagnostic is a line of the compiler's.
type diagnostic struct {
	Message  string
	Code     struct{ Code string }
	Children []struct{ Message string }
	Spans    []struct {
		File    string `json:"file_name"`
		Line    int    `json:"line_start"`
		Primary bool   `json:"is_primary"`
	}
}

func (d diagnostic) String() string {
	for _, span := range d.Spans {
		if span.Primary {
			return fmt.Sprintf("%s:%d: %s", span.File, span.Line, d.Message)
		}
	}
	return d.Message
}

// aboutTypes holds the codes of the errors that no missing import or stray lint gives: a trait
// or method that is not implemented, a mismatch, a value that is not Copy, and what is private.
var aboutTypes = strings.Fields("E0277 E0368 E0369 E0599 E0600 E0608 E0614 E0308 E0382 E0451 E0603 E0616 E0624")

func (d diagnostic) cause() result.Cause {
	lacksImport := slices.ContainsFunc(d.Children, func(help struct{ Message string }) bool {
		return strings.Contains(help.Message, "the trait is in scope")
	})
	if lacksImport || !slices.Contains(aboutTypes, d.Code.Code) {
		return result.Transplant
	}
	return result.Crash
}

// program is one test program's part of a report.
type program struct {
	// root is its crate's first file, or doctests.
	root string
	// custom says that it has its own harness, and so is one test.
	custom bool
	// names holds its tests in order, and files where each lies.
	names []string
	files map[string]string
	ends  map[string]event
}

func (p *program) add(name, file string) {
	if _, known := p.files[name]; !known {
		p.names, p.files[name] = append(p.names, name), file
	}
}

// Parse implements lang.Runner. The scripts in guest write the report.
func (cargo) Parse(r *result.Set, body string, _ record.SuiteSelection) error {
	var p *program
	var complaint diagnostic
	for line := range strings.Lines(body) {
		var err error
		switch tag, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); {
		case tag == "end" && p == nil && rest != "0" && !r.Troubled():
			return errors.New("cargo failed")
		case tag == "end" && p == nil:
			return nil
		case tag == "error":
			complaint = diagnostic{}
			err = json.Unmarshal([]byte(rest), &complaint)
		case tag == "unbuilt":
			r.MarkAs(r.Relative(rest), result.UnitState{Outcome: result.Unloaded, Message: complaint.String(), Cause: complaint.cause()})
		case p == nil && (tag == "crate" || tag == doctests):
			p = &program{root: r.Relative(cmp.Or(rest, doctests)), files: map[string]string{}, ends: map[string]event{}}
		case p == nil:
			err = fmt.Errorf("%q is of no program", result.Brief(line))
		case tag == "built":
			r.Mark(r.Relative(rest), result.Loaded, "")
		case tag == "custom":
			p.custom = true
		case tag == "test":
			name, file, _ := strings.Cut(rest, " ")
			p.add(name, r.Relative(file))
		case tag == "exit":
			p.report(r, rest)
			p = nil
		default:
			p.read(line)
		}
		if err != nil {
			return result.Malformed(err)
		}
	}
	return result.ErrUnfinished
}

// read passes over what is no event, which a test's child may have printed.
func (p *program) read(line string) {
	var e event
	if json.Unmarshal([]byte(line), &e) != nil || e.Type != "test" {
		return
	}
	if p.root == doctests {
		p.add(e.Name, doctests)
	}
	if _, ends := outcomes[e.Event]; ends && p.ends[e.Name].Event != "failed" {
		p.ends[e.Name] = e
	}
}

var outcomes = map[string]result.Outcome{"ok": result.Passed, "failed": result.Failed, "ignored": result.Skipped}

func (p *program) report(r *result.Set, exit string) {
	if p.root == doctests {
		r.Mark(doctests, result.Loaded, "")
		slices.SortStableFunc(p.names, func(a, b string) int { return cmp.Or(cmp.Compare(lineOf(a), lineOf(b)), cmp.Compare(a, b)) })
	}
	explained := exit == "0"
	for _, name := range p.names {
		c := p.caseOf(name)
		e, ended := p.ends[name]
		switch {
		case r.Listing:
			c.Outcome = result.Listed
		case p.custom && exit == "0":
			c.Outcome = result.Passed
		case p.custom && exit != "137": // unless it was killed, as for want of memory
			c.Outcome, c.Message = result.Failed, "it exited with "+exit
		case !ended || p.custom:
			r.Mark(c.Unit, result.Crashed, "its process ended before its tests did")
			explained = true
			continue
		default:
			c.Outcome, c.TookMS, c.Output = outcomes[e.Event], 1000*e.Seconds, e.Stdout
			if c.Outcome == result.Failed {
				c.Message, c.Cause = failure(e)
			}
		}
		explained = explained || c.Outcome == result.Failed
		r.Add(c)
	}
	if explained {
		return
	}
	for _, unit := range p.files {
		r.Mark(unit, result.Crashed, "its process exited with "+exit)
	}
	if len(p.files) == 0 {
		r.Mark(p.root, result.Crashed, "its process exited with "+exit)
	}
}

var (
	doctestLine = regexp.MustCompile(` ?\(line (\d+)\).*`)
	// rstestCase matches what rstest adds to the name of a test for each of its cases.
	rstestCase = regexp.MustCompile(`::case_\d+\w*$`)
	panicked   = regexp.MustCompile(`(?s)panicked at [^\n]*:\n(.*?)(\nnote: |\nstack backtrace:|\n\n|$)`)
	asserting  = regexp.MustCompile(`^(assertion |test did not panic|panic did not contain)`)
)

func lineOf(doctest string) (line int) {
	if match := doctestLine.FindStringSubmatch(doctest); match != nil {
		line, _ = strconv.Atoi(match[1])
	}
	return line
}

// caseOf names a test by its crate and its path. A doctest's line is left out, since any edit above moves it.
func (p *program) caseOf(name string) result.Case {
	if p.root == doctests {
		name = strings.TrimSuffix(doctestLine.ReplaceAllString(name, ""), " -")
		return result.Case{Name: "the doctest of " + name, Unit: doctests, Titles: []string{doctests, name}}
	}
	return result.Case{Name: p.root + "::" + name, Unit: p.files[name], Titles: strings.Split(rstestCase.ReplaceAllString(name, ""), "::")}
}

func failure(e event) (message string, cause result.Cause) {
	message = strings.TrimPrefix(cmp.Or(e.Message, strings.TrimSpace(e.Stdout)), "note: ")
	if all := panicked.FindAllStringSubmatch(e.Stdout, -1); e.Message == "" && all != nil {
		message = all[0][1]
	}
	if asserting.MatchString(message) {
		cause = result.Assertion
	}
	return message, cause
}
