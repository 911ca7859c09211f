package pipeline

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"strings"

	"github.com/tailscale/hujson"

	quoting "certus/config/shell"
)

var circleParameter = regexp.MustCompile(`<<\s*[\w.-]+\s*>>`)

// circle reads CircleCI's jobs that run in containers, without their orbs and parameters.
func (r *reader) circle() (jobs []Job) {
	root := r.readYAML(".circleci/config.yml")
	for name, declared := range root.get("jobs").pairs() {
		job := Job{Name: name, Versions: map[Tool][]Value{}, Env: map[string]Value{}}
		for _, executor := range []node{root.get("executors", declared.get("executor").or("name").text()), declared} {
			for i, container := range executor.get("docker").items() {
				if !r.spend(10) {
					return jobs
				}
				image := container.get("image")
				if i == 0 {
					job.chooseByImage(image.text(), image.place())
					container.get("environment").addTo(job.Env)
					continue
				}
				service := Service{Image: image.text(), Env: map[string]Value{}, At: image.place()}
				service.Name, _, _ = strings.Cut(path.Base(service.Image), ":")
				container.get("environment").addTo(service.Env)
				job.Services = append(job.Services, service)
			}
			executor.get("environment").addTo(job.Env)
		}
		for name, value := range job.Env {
			job.Env[name] = Value{circleParameter.ReplaceAllString(value.Text, unknown), value.At}
		}
		for _, step := range declared.get("steps").items() {
			if !r.spend(1 + len(job.Env)/16) {
				return jobs
			}
			run := step.get("run")
			s, script := &shell{dir: within(".", run.get("working_directory").text()), env: maps.Clone(job.Env)}, run.or("command")
			run.get("environment").addTo(s.env)
			job.Commands = append(job.Commands, r.run(s, circleParameter.ReplaceAllString(script.text(), unknown), script.place())...)
		}
		jobs = append(jobs, job)
	}
	return jobs
}

// travis reads the first job of .travis.yml. The file often outlives its use, so any other CI comes first.
func (r *reader) travis() []Job {
	root := r.readYAML(".travis.yml")
	if root.yaml == nil {
		return nil
	}
	job := Job{Name: "travis", Versions: map[Tool][]Value{}, Env: map[string]Value{}, occasional: true}
	for key, tool := range map[string]Tool{"python": Python, "node_js": Node, "go": Go, "rust": Rust} {
		for _, version := range root.get(key).items() {
			job.choose(tool, version.text(), version.place())
		}
	}
	for _, service := range root.get("services").items() {
		job.Services = append(job.Services, Service{Name: service.text(), Image: strings.TrimSuffix(service.text(), "-server"), At: service.place()})
	}
	s, rows := &shell{dir: ".", env: job.Env}, root.get("env").items()
	for _, line := range append(root.get("env", "global").items(), rows[:min(len(rows), 1)]...) {
		r.run(s, "export "+line.text(), line.place())
	}
	s = s.fork()
	for _, phase := range []string{"before_install", "install", "before_script", "script"} {
		for _, line := range root.get(phase).items() {
			job.Commands = append(job.Commands, r.run(s, line.text(), line.place())...)
		}
	}
	if root.get("script").yaml == nil && root.get("language").text() == "node_js" {
		job.Commands = append(job.Commands, r.run(s, "npm test", root.get("language").place())...)
	}
	return []Job{job}
}

// imageRelease matches the number that Microsoft's images put before the runtime's version, as in python:1-3.12.
var imageRelease = regexp.MustCompile(`:(?:\d|dev)(?:\.\d+\.\d+)?-(\d)`)

// devContainer reads how a developer's container is set up. It has no tests, but it has versions and variables.
func (r *reader) devContainer() []Job {
	file := ".devcontainer/devcontainer.json"
	if r.text(file) == "" {
		file = ".devcontainer.json"
	}
	text := r.text(file)
	// The parser recurses, so its input is bounded.
	if text == "" || len(text) > 4*maxText {
		return nil
	}
	// Comments become spaces, which leaves JSON that YAML reads, with each value on its line.
	plain, err := hujson.Standardize([]byte(text))
	var root node
	if err == nil {
		root, err = parseYAML(file, strings.NewReplacer("\t", " ", "${containerWorkspaceFolder}", Workspace, "${", unknown).Replace(string(plain)))
	}
	if err != nil {
		r.unreadable(file, err)
		return nil
	}
	job := Job{Name: DevContainer, Versions: map[Tool][]Value{}, Env: map[string]Value{}}
	job.chooseByImage(imageRelease.ReplaceAllString(root.get("image").text(), ":$1"), root.get("image").place())
	for feature, options := range root.get("features").pairs() {
		name, _, _ := strings.Cut(path.Base(feature), ":")
		if tool, ok := imageTools[name]; ok {
			job.choose(tool, options.or("version").text(), options.or("version").place())
		}
	}
	root.get("containerEnv").addTo(job.Env)
	root.get("remoteEnv").addTo(job.Env)
	for _, key := range []string{"onCreateCommand", "updateContentCommand", "postCreateCommand"} {
		var scripts []node
		for _, script := range root.get(key).pairs() {
			scripts = append(scripts, script)
		}
		for _, script := range append(scripts, root.get(key)) {
			var words []string
			for _, word := range script.items() {
				words = append(words, quoting.Word(word.text()))
			}
			s := &shell{dir: ".", env: maps.Clone(job.Env), fixed: true}
			if line := cmp.Or(script.text(), strings.Join(words, " ")); line != "''" {
				job.Commands = append(job.Commands, r.run(s, line, script.place())...)
			}
		}
	}
	return []Job{job}
}
