package pipeline

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rhysd/actionlint"
)

var (
	workflowFile = regexp.MustCompile(`^\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml$`)
	otherSystem  = regexp.MustCompile(`(?i)^(windows|macos)`)
	// versionInputs gives the tool whose version an action's input chooses, whichever action that is.
	versionInputs = map[string]Tool{"python-version": Python, "node-version": Node, "go-version": Go, "java-version": Java, "toolchain": Rust}
)

// workflow is one file of GitHub's.
type workflow struct {
	*actionlint.Workflow
	file string
	// lines finds where a block of text begins. offset is how many were put before the file's own.
	lines  []string
	offset int
}

func (r *reader) parseWorkflow(file, text string) *workflow {
	// The parser reports keys that are newer than it is, and reads the rest.
	parsed, problems := actionlint.Parse([]byte(text))
	if parsed == nil {
		if len(problems) > 0 {
			r.unreadable(file, errors.New(problems[0].Message))
		}
		return nil
	}
	if slices.ContainsFunc(problems, func(e *actionlint.Error) bool { return strings.Contains(e.Message, "alias node") }) {
		r.unreadable(file, errors.New("what its aliases stand for is left out"))
	}
	return &workflow{Workflow: parsed, file: file, lines: strings.Split(text, "\n")}
}

var blockStart = regexp.MustCompile(`:\s+[|>][-+\d]*\s*(#.*)?$`)

func (w *workflow) place(s *actionlint.String) Place {
	if s == nil || s.Pos == nil || s.Pos.Line < 1 || s.Pos.Line > len(w.lines) {
		return Place{File: w.file}
	}
	at := Place{w.file, s.Pos.Line - w.offset}
	if blockStart.MatchString(w.lines[s.Pos.Line-1]) {
		at.Line++
	}
	return at
}

func (r *reader) workflows() (jobs []Job) {
	files := slices.DeleteFunc(slices.Clone(r.Names), func(file string) bool { return !workflowFile.MatchString(file) })
	// tests.yml is likelier to hold the plain run than tests-cluster.yml is.
	slices.SortStableFunc(files, func(a, b string) int { return len(a) - len(b) })
	for _, file := range files {
		if !r.spend(len(r.text(file)) / 100) {
			continue
		}
		w := r.parseWorkflow(file, r.text(file))
		if w == nil {
			continue
		}
		usual := slices.ContainsFunc(w.On, func(e actionlint.Event) bool {
			return slices.Contains([]string{"push", "pull_request", "pull_request_target", "merge_group"}, e.EventName())
		})
		for _, job := range r.jobsOf(w, contexts{}, 0) {
			job.occasional = !usual
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// jobsOf returns a workflow's jobs in the order of the file, with those of the workflows that it calls.
func (r *reader) jobsOf(w *workflow, inputs contexts, depth int) (jobs []Job) {
	for _, event := range w.On {
		if call, ok := event.(*actionlint.WorkflowCallEvent); ok {
			for _, input := range call.Inputs {
				inputs["inputs."+input.ID] = cmp.Or(inputs["inputs."+input.ID], inputs.fill(input.Default))
			}
		}
	}
	for _, declared := range slices.SortedFunc(maps.Values(w.Jobs), func(a, b *actionlint.Job) int {
		return cmp.Or(a.Pos.Line-b.Pos.Line, a.Pos.Col-b.Pos.Col)
	}) {
		versions := map[Tool][]Value{}
		for _, c := range cellsOf(declared.Strategy) {
			maps.Copy(c, inputs)
			maps.Copy(c, contexts{"runner.os": "Linux", "runner.temp": "/tmp", "github.workspace": Workspace, "github.event_name": "pull_request"})
			elsewhere := declared.RunsOn != nil && slices.ContainsFunc(append(declared.RunsOn.Labels, declared.RunsOn.Expression),
				func(label *actionlint.String) bool { return otherSystem.MatchString(c.fill(label)) })
			switch {
			case !r.spend(10+len(c)) || elsewhere || !c.allows(declared.If):
			case declared.WorkflowCall != nil:
				for _, job := range r.calledJobs(declared.WorkflowCall, c, depth) {
					jobs = append(jobs, job.sharing(versions))
				}
			default:
				jobs = append(jobs, r.job(w, declared, c).sharing(versions))
			}
		}
	}
	return jobs
}

// sharing pools a job's versions with those of its matrix's other cells.
func (j Job) sharing(pool map[Tool][]Value) Job {
	own := j.Versions
	j.Versions = pool
	for tool, versions := range own {
		for _, version := range versions {
			j.choose(tool, version.Text, version.At)
		}
	}
	return j
}

func (r *reader) calledJobs(call *actionlint.WorkflowCall, c contexts, depth int) []Job {
	file, local := strings.CutPrefix(c.fill(call.Uses), "./")
	if !local || depth > 2 || !r.spend(len(r.text(file))/100) {
		return nil
	}
	inputs := contexts{}
	for name, input := range call.Inputs {
		inputs["inputs."+name] = c.fill(input.Value)
	}
	if w := r.parseWorkflow(file, r.text(file)); w != nil {
		return r.jobsOf(w, inputs, depth+1)
	}
	return nil
}

// addEnv sets variables, which later expressions can then ask for.
func (w *workflow) addEnv(to map[string]Value, env *actionlint.Env, c contexts) {
	if env == nil {
		return
	}
	for _, v := range env.Vars {
		to[v.Name.Value] = Value{bounded(c.fill(v.Value)), w.place(v.Name)}
	}
	for name, v := range env.Vars {
		c["env."+name] = to[v.Name.Value].Text
	}
}

func (r *reader) job(w *workflow, declared *actionlint.Job, c contexts) Job {
	job := Job{Name: path.Base(w.file) + " " + declared.ID.Value, Versions: map[Tool][]Value{}, Env: map[string]Value{}}
	w.addEnv(job.Env, w.Env, c)
	for _, name := range slices.Sorted(maps.Keys(declared.Services)) {
		if container := declared.Services[name].Container; container != nil {
			service := Service{Name: name, Image: c.fill(container.Image), Env: map[string]Value{}, At: w.place(container.Image)}
			w.addEnv(service.Env, container.Env, maps.Clone(c))
			job.Services = append(job.Services, service)
			for _, port := range container.Ports {
				inner, _, _ := strings.Cut(port.Value[strings.LastIndex(port.Value, ":")+1:], "/")
				c["job.services."+name+".ports."+inner] = inner
			}
		}
	}
	if container := declared.Container; container != nil {
		job.chooseByImage(c.fill(container.Image), w.place(container.Image))
		w.addEnv(job.Env, container.Env, c)
	}
	w.addEnv(job.Env, declared.Env, c)
	dir := "."
	for _, defaults := range []*actionlint.Defaults{w.Defaults, declared.Defaults} {
		if defaults != nil && defaults.Run != nil {
			dir = cmp.Or(c.fill(defaults.Run.WorkingDirectory), dir)
		}
	}
	r.steps(&job, w, declared.Steps, c, dir, 0)
	return job
}

func (r *reader) steps(job *Job, w *workflow, steps []*actionlint.Step, outer contexts, dir string, depth int) {
	for _, step := range steps {
		if !r.spend(1+len(outer)/16+len(job.Env)/16) || !outer.allows(step.If) {
			continue
		}
		c, env := maps.Clone(outer), maps.Clone(job.Env)
		w.addEnv(env, step.Env, c)
		switch exec := step.Exec.(type) {
		case *actionlint.ExecRun:
			s := &shell{dir: within(".", cmp.Or(c.fill(exec.WorkingDirectory), dir)), env: env, lasting: job.Env}
			job.Commands = append(job.Commands, r.run(s, c.fill(exec.Run), w.place(exec.Run))...)
		case *actionlint.ExecAction:
			r.action(job, w, exec, c, depth)
		}
	}
}

// serviceAction matches the actions that start a datastore in place of a service.
var serviceAction = regexp.MustCompile(`(?i)/(?:action-)?(?:setup-|actions-setup-)?(postgres|mysql|mariadb|redis|mongo)(?:ql|db)?(?:-github)?(?:-action)?$`)

func (r *reader) action(job *Job, w *workflow, action *actionlint.ExecAction, c contexts, depth int) {
	name, ref, _ := strings.Cut(c.fill(action.Uses), "@")
	inputs := contexts{"runner.os": "Linux", "github.workspace": Workspace}
	for key, input := range action.Inputs {
		inputs["inputs."+key] = c.fill(input.Value)
		if tool, ok := versionInputs[key]; ok || key == "version" && name == "pnpm/action-setup" {
			job.choose(cmp.Or(tool, PNPM), c.fill(input.Value), w.place(input.Value))
		}
	}
	switch match := serviceAction.FindStringSubmatch(name); {
	case strings.HasPrefix(name, "./") && depth < 2:
		if inner := r.compositeAction(path.Clean(name), inputs); inner != nil {
			r.steps(job, inner, inner.Jobs["action"].Steps, inputs, ".", depth+1)
		}
	case name == "dtolnay/rust-toolchain" && strings.Contains(ref, "."):
		job.choose(Rust, ref, w.place(action.Uses))
	case match != nil:
		job.Services = append(job.Services, Service{Name: strings.ToLower(match[1]), Image: strings.ToLower(match[1]), At: w.place(action.Uses)})
	}
}

var actionBody = regexp.MustCompile(`(?m)^runs:.*\n((?:(?:[ \t#].*)?\n)*)`)

// compositeAction reads an action of the repository's own as a workflow of one job, and adds its inputs' defaults.
func (r *reader) compositeAction(dir string, inputs contexts) *workflow {
	for _, file := range []string{dir + "/action.yml", dir + "/action.yaml"} {
		text := r.text(file) + "\n"
		body := actionBody.FindStringSubmatchIndex(text)
		if body == nil || !r.spend(len(text)/100) {
			continue
		}
		declared, _ := parseYAML(file, text)
		for name, input := range declared.get("inputs").pairs() {
			name = "inputs." + strings.ToLower(name)
			inputs[name] = cmp.Or(inputs[name], input.get("default").text())
		}
		w := r.parseWorkflow(file, "jobs:\n action:\n  "+strings.ReplaceAll(text[body[2]:body[3]], "\n", "\n  "))
		if w != nil && w.Jobs["action"] != nil {
			w.offset = 2 - strings.Count(text[:body[2]], "\n")
			return w
		}
	}
	return nil
}
