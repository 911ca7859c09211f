package config

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// scope is the part of a plan that has run when a path is read.
type scope struct {
	plan  []Step
	known int
	// broken says that a step's id could not be read, so none can be called unknown.
	broken bool
}

func (s scope) upTo(known int) scope {
	s.known = known
	return s
}

func (s scope) ids() []string {
	var ids []string
	for _, step := range s.plan[:s.known] {
		ids = append(ids, step.ID)
	}
	return ids
}

// observables lists what a path may read from a step. It is nil for a step
// that names no boundary.
func observables(boundary Boundary) []string {
	effects := []string{"changes", "calls", "logs"}
	switch boundary {
	case HTTP:
		return append([]string{"status", "headers", "cookies", "body", "json", "request"}, effects...)
	case Exec:
		return append([]string{"exit_code", "stdout", "stderr", "json", "files"}, effects...)
	case SQL:
		return append([]string{"rows", "count", "error"}, effects...)
	case Browser:
		return append([]string{"url", "title", "status", "text", "read", "requests", "console"}, effects...)
	case Assistant:
		return append([]string{"status", "headers", "cookies", "body", "json", "request", "reply"}, effects...)
	default:
		return nil
	}
}

func (s scope) resolve(text string) error {
	path, err := ParsePath(text)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(s.plan, func(step Step) bool { return step.ID == path.Step })
	switch {
	case i < 0 && s.broken:
		return nil
	case i < 0:
		return errors.New(unknown("step", path.Step, s.ids()))
	case i >= s.known:
		return fmt.Errorf("the step %s has not run by this point of the plan", quote(path.Step))
	}
	boundary := s.plan[i].Boundary()
	if fields := observables(boundary); fields != nil && len(path.Parts) > 0 && !slices.Contains(fields, path.Parts[0].Key) {
		return errors.New(unknown(string(boundary)+" observation", path.Parts[0].Key, fields))
	}
	return nil
}

func (s scope) checkPath(at place, text string) {
	if at.doc.full() {
		return
	}
	if err := s.resolve(text); err != nil {
		at.errorf("%v", err)
	}
}

// eachText calls visit with every scalar at or under a place.
func eachText(at place, visit func(at place, text string)) {
	if at.node == nil || at.doc.full() {
		return
	}
	visit(at, at.node.text)
	for _, key := range at.node.keys {
		eachText(at.key(key), visit)
	}
	for i := range at.node.items {
		eachText(at.index(i), visit)
	}
}

// checkAction checks every ${step.path} in a step's http, exec, sql, browser or assistant.
func (s scope) checkAction(at place, boundary Boundary) {
	if at.node == nil {
		return
	}
	for _, key := range at.node.keys {
		switch key {
		case "query":
			s.checkLiteral(at.key(key), "pass it under args")
		case "service", "datastore", "method", "as", "dir", "files", "body_file", "field", "reply":
			s.checkLiteral(at.key(key), "this key takes only literal text")
		default:
			eachText(at.key(key), func(at place, text string) {
				_, err := Expand(text, func(ref string) (string, error) {
					if boundary == Exec && key == "env" && strings.HasPrefix(ref, "datastores.") {
						return "", nil // Check knows the datastores.
					}
					return "", s.resolve(ref)
				})
				if err != nil {
					at.errorf("%v (a literal ${ is written $${)", err)
				}
			})
		}
	}
}

// checkLiteral refuses a step's value where it would stay as the text ${step.path}.
func (s scope) checkLiteral(at place, advice string) {
	eachText(at, func(at place, text string) {
		_, _ = Expand(text, func(ref string) (string, error) {
			if path, err := ParsePath(ref); err == nil && slices.Contains(s.ids(), path.Step) {
				at.refuse("%s is not filled in here; %s", quote("${"+ref+"}"), advice)
			}
			return "", nil
		})
	})
}

// celToken matches a string, a comment or a dotted name.
var celToken = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|//.*|(\.?[A-Za-z_]\w*)`)

func (s scope) checkConditions(at place, expect []Expectation, assert string) {
	for i, expectation := range expect {
		here := at.key("expect").index(i)
		s.checkLiteral(here, "compare two observations with assert")
		s.checkPath(here.key("observe"), expectation.Observe)
		if path, err := ParsePath(expectation.Observe); err == nil && len(path.Parts) == 0 && s.resolve(path.Step) == nil {
			here.key("observe").errorf("names a whole step; say what to read from it, as in %s", quote(path.Step+".json.total"))
		}
	}
	if assert == "" || s.broken {
		return
	}
	// The engine compiles the expression. This only stops one that reads nothing.
	ids := s.ids()
	for _, token := range celToken.FindAllStringSubmatch(assert, -1) {
		if slices.Contains(ids, token[1]) {
			return
		}
	}
	at.key("assert").errorf("reads no step that has run, so it checks nothing")
}

// Check holds the claim against an environment. Where a step names no service
// or datastore and there is only one it could mean, Check fills that in.
func (c *Claim) Check(file string, env *Env) error {
	doc := &document{file: file}
	listening := slices.DeleteFunc(sortedKeys(env.Services), func(name string) bool { return env.Services[name].Port == 0 })
	for _, step := range c.Plan {
		var err error
		if step.SQL != nil {
			err = choose("datastore", &step.SQL.Datastore, sortedKeys(env.Datastores))
			if err == nil && env.Datastores[step.SQL.Datastore].Kind == MongoDB && !isCommand(step.SQL.Query) {
				err = errors.New(`MongoDB takes a command in JSON, such as {"find": "orders", "filter": {"total": "$1"}}`)
			}
		} else if service := step.service(); service != nil {
			err = choose("service with a port", service, listening)
		}
		if err != nil {
			doc.complain(step.Line, "step %s: %v", label(step.ID), err)
		}
		if step.Exec != nil {
			for _, name := range sortedKeys(step.Exec.Env) {
				_, err := Expand(step.Exec.Env[name], func(ref string) (string, error) {
					if !strings.HasPrefix(ref, "datastores.") {
						return "", nil
					}
					return "", env.checkReference(ref)
				})
				if err != nil {
					doc.complain(step.Line, "step %s: %v", label(step.ID), err)
				}
			}
		}
		if step.Until != nil {
			for _, expectation := range step.Until.Expect {
				env.checkEffect(doc, expectation.Line, expectation.Observe)
			}
		}
	}
	for _, obligation := range c.Obligations {
		for _, expectation := range obligation.Expect {
			env.checkEffect(doc, expectation.Line, expectation.Observe)
		}
		for _, path := range obligation.Preserves {
			env.checkEffect(doc, obligation.Line, path)
		}
	}
	return doc.problems.err()
}

// service points to the name of the service that the step drives, if it has one.
func (s Step) service() *string {
	for _, action := range []any{s.HTTP, s.Browser, s.Assistant} {
		if v := reflect.ValueOf(action); !v.IsNil() {
			if name := v.Elem().FieldByName("Service"); name.IsValid() {
				return name.Addr().Interface().(*string)
			}
		}
	}
	return nil
}

// checkEffect checks the name in step.changes.DATASTORE, step.calls.FIXTURE
// and step.logs.SERVICE: a misspelt one would be absent on both twins.
func (e *Env) checkEffect(doc *document, line int, text string) {
	path, err := ParsePath(text)
	if err != nil || len(path.Parts) < 2 || doc.full() {
		return
	}
	var what string
	var names []string
	switch path.Parts[0].Key {
	case "changes":
		what, names = "datastore", sortedKeys(e.Datastores)
	case "calls":
		what, names = "fixture", sortedKeys(e.Fixtures)
	case "logs":
		what, names = "service", sortedKeys(e.Services)
	default:
		return
	}
	if !slices.Contains(names, path.Parts[1].Key) {
		doc.complain(line, "%s: %s", quote(text), unknown(what, path.Parts[1].Key, names))
	}
}
