package observe

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"certus/config"
)

// Kind is the type that a path has before anything has run.
type Kind string

// The kinds. Any is JSON that the application shapes.
const (
	Any     Kind = "json"
	String  Kind = "text"
	Integer Kind = "integer"
	List    Kind = "list"
	Object  Kind = "object"
)

// shape is a Kind with what lies under it.
type shape struct {
	kind  Kind
	named map[string]shape
	each  *shape
}

func declared(boundary config.Boundary) shape {
	text, number, data := shape{kind: String}, shape{kind: Integer}, shape{kind: Any}
	object := func(named map[string]shape) shape { return shape{kind: Object, named: named} }
	mapOf := func(each shape) shape { return shape{kind: Object, each: &each} }
	listOf := func(each shape) shape { return shape{kind: List, each: &each} }
	rows := listOf(data)
	request := object(map[string]shape{"method": text, "path": text, "query": mapOf(text), "headers": mapOf(text), "body": text, "json": data})

	root := map[string]shape{}
	switch boundary {
	case config.Assistant:
		root["reply"] = text
		fallthrough
	case config.HTTP:
		maps.Copy(root, map[string]shape{"status": number, "headers": mapOf(text), "cookies": mapOf(data), "body": text, "json": data, "request": request})
	case config.Exec:
		root = map[string]shape{"exit_code": number, "stdout": text, "stderr": text, "json": data, "files": mapOf(text)}
	case config.SQL:
		root = map[string]shape{"rows": rows, "count": number, "error": text}
	case config.Browser:
		root = map[string]shape{
			"url": text, "title": text, "status": number, "text": text, "read": mapOf(text),
			"requests": listOf(object(map[string]shape{"method": text, "url": text, "status": number})),
			"console":  listOf(object(map[string]shape{"level": text, "text": text})),
		}
	}
	root["changes"] = mapOf(mapOf(object(map[string]shape{"inserted": rows, "updated": rows, "deleted": rows})))
	root["calls"], root["logs"] = mapOf(listOf(request)), mapOf(text)
	return object(root)
}

// Fields lists what a path may read first from a step at the boundary.
func Fields(boundary config.Boundary) []string {
	return slices.Sorted(maps.Keys(declared(boundary).named))
}

// UncapturedError is a file that the plan could have captured, and did not.
type UncapturedError struct{ Step, File string }

func (e *UncapturedError) Error() string {
	return fmt.Sprintf("the step %s does not capture %q; list it under files", e.Step, e.File)
}

// KindOf returns the type of a path, or why the plan can never record it.
func KindOf(plan []config.Step, p config.Path) (Kind, error) {
	i := slices.IndexFunc(plan, func(s config.Step) bool { return s.ID == p.Step })
	if i < 0 {
		return "", fmt.Errorf("the plan has no step %q", p.Step)
	}
	at := declared(plan[i].Boundary())
	for n, part := range p.Parts {
		here := config.Path{Step: p.Step, Parts: p.Parts[:n]}
		next, named := at.named[part.Key]
		switch {
		case at.kind == Any:
		case named && !part.IsIndex:
			at = next
		case at.named != nil:
			return "", fmt.Errorf("%s has no %q, only %s", here, part.Key, strings.Join(slices.Sorted(maps.Keys(at.named)), ", "))
		case at.each != nil && part.IsIndex == (at.kind == List):
			at = *at.each
		default:
			return "", fmt.Errorf("%s is of type %s, so %s names nothing", here, at.kind, p)
		}
	}
	return at.kind, asked(plan[i], p)
}

// KindAt is KindOf for a path as it is written, which must say what to read from its step.
func KindAt(plan []config.Step, text string) (Kind, error) {
	path, err := config.ParsePath(text)
	if err != nil {
		return "", err
	}
	kind, err := KindOf(plan, path)
	if len(path.Parts) == 0 {
		err = fmt.Errorf("%s is a whole step; say what to read from it", text)
	}
	return kind, err
}

// asked checks a path to something that a step records only when told to.
func asked(step config.Step, p config.Path) error {
	if len(p.Parts) < 2 {
		return nil
	}
	switch name := p.Parts[1].Key; p.Parts[0].Key {
	case "files":
		if !config.MatchesAny(step.Exec.Files, name) {
			return &UncapturedError{step.ID, name}
		}
	case "read":
		if _, ok := step.Browser.Read[name]; !ok {
			return fmt.Errorf("the step %s reads no element called %q", step.ID, name)
		}
	}
	return nil
}

// Plan outlines the steps behind the evidence, for a caller that has no plan to
// give KindOf. Each is taken to have asked for just what it recorded.
func (t Twin) Plan() []config.Step {
	var plan []config.Step
	for id, entry := range t.steps {
		step := config.Step{ID: id}
		switch o := entry.Observation; {
		case o == nil:
		case o.Boundary == config.HTTP:
			step.HTTP = &config.HTTPStep{}
		case o.Boundary == config.Exec:
			step.Exec = &config.ExecStep{Files: []string{"**"}}
		case o.Boundary == config.SQL:
			step.SQL = &config.SQLStep{}
		case o.Boundary == config.Assistant:
			step.Assistant = &config.AssistantStep{}
		case o.Browser != nil:
			step.Browser = &config.BrowserStep{Read: o.Browser.Read}
		}
		plan = append(plan, step)
	}
	return plan
}
