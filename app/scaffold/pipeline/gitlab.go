package pipeline

import (
	"maps"
	"os"
	"path"
	"slices"
	"strings"
)

// gitLabFile holds the top-level keys of .gitlab-ci.yml and of the files of the repository that it includes.
type gitLabFile map[string]node

func (r *reader) gitLab() (jobs []Job) {
	top, files := gitLabFile{}, []string{".gitlab-ci.yml"}
	var names []string
	for i := 0; i < min(len(files), maxCells); i++ {
		root := r.readYAML(files[i])
		for name, value := range root.pairs() {
			if _, defined := top[name]; !defined {
				top[name], names = value, append(names, name)
			}
		}
		for _, included := range root.get("include").items() {
			if file := strings.TrimPrefix(included.or("local").text(), "/"); !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	for _, name := range names {
		if !r.spend(50) || strings.HasPrefix(name, ".") {
			continue
		}
		layers := top.layers(top[name])
		if inherited(layers, "script").yaml == nil {
			continue
		}
		versions := map[Tool][]Value{}
		for _, cell := range gitLabCells(inherited(layers, "parallel").get("matrix")) {
			if r.spend(50) {
				jobs = append(jobs, r.gitLabJob(top, name, layers, cell).sharing(versions))
			}
		}
	}
	return jobs
}

// layers lists a job and then what it extends, the strongest first.
func (top gitLabFile) layers(job node) []node {
	layers := []node{job}
	for i := 0; i < len(layers) && len(layers) < 2*maxDepth; i++ {
		for _, parent := range slices.Backward(layers[i].get("extends").items()) {
			layers = append(layers, top[parent.text()])
		}
	}
	return append(layers[:min(len(layers), 2*maxDepth)], top["default"])
}

func inherited(layers []node, key string) node {
	for _, layer := range layers {
		if value := layer.get(key); value.yaml != nil {
			return value
		}
	}
	return node{}
}

// gitLabCells varies one variable at a time from the first values, which shows every version.
func gitLabCells(matrix node) (cells []map[string]Value) {
	for _, entry := range matrix.items() {
		first := map[string]Value{}
		for name, values := range entry.pairs() {
			for _, value := range slices.Backward(values.items()) {
				first[name] = Value{value.text(), value.place()}
			}
		}
		cells = append(cells, first)
		for name, values := range entry.pairs() {
			for _, value := range values.items() {
				if len(cells) >= maxCells {
					return cells
				}
				if value.text() != first[name].Text {
					cells = append(cells, maps.Clone(first))
					cells[len(cells)-1][name] = Value{value.text(), value.place()}
				}
			}
		}
	}
	if len(cells) == 0 {
		return []map[string]Value{nil}
	}
	return cells
}

func (r *reader) gitLabJob(top gitLabFile, name string, layers []node, cell map[string]Value) Job {
	get := func(key string) node {
		if value := inherited(layers, key); value.yaml != nil {
			return value
		}
		return top[key]
	}
	job := Job{Name: name, Versions: map[Tool][]Value{}, Env: map[string]Value{}, occasional: get("when").text() == "manual"}
	top["variables"].addTo(job.Env)
	for _, layer := range slices.Backward(layers) {
		layer.get("variables").addTo(job.Env)
	}
	maps.Copy(job.Env, cell)
	written := &shell{dir: ".", env: maps.Clone(job.Env)}
	fill := func(text string) string {
		return bounded(os.Expand(text, func(name string) string {
			if values, set := written.lookup(name); set && r.spend(len(values[0])/100) {
				return values[0]
			}
			return unknown
		}))
	}
	for name, value := range job.Env {
		job.Env[name] = Value{fill(value.Text), value.At}
	}
	image := get("image").or("name")
	job.chooseByImage(fill(image.text()), image.place())
	for _, service := range get("services").items() {
		image := fill(service.or("name").text())
		name, _, _ := strings.Cut(path.Base(image), ":")
		job.Services = append(job.Services, Service{Name: name, Image: image, Env: job.Env, At: service.place()})
	}
	s := &shell{dir: ".", env: maps.Clone(job.Env)}
	job.Commands = slices.Concat(r.gitLabScript(top, s, get("before_script"), 0), r.gitLabScript(top, s, get("script"), 0))
	return job
}

// gitLabScript follows lines that share one shell, through nested lists and !reference tags.
func (r *reader) gitLabScript(top gitLabFile, s *shell, script node, depth int) (commands []Command) {
	if script.yaml == nil || depth > maxDepth || !r.spend(1) {
		return nil
	}
	items := script.items()
	if script.yaml.Tag == "!reference" && len(items) == 2 {
		return r.gitLabScript(top, s, top[items[0].text()].get(items[1].text()), depth+1)
	}
	if script.text() != "" {
		return r.run(s, script.text(), script.place())
	}
	for _, item := range items {
		commands = append(commands, r.gitLabScript(top, s, item, depth+1)...)
	}
	return commands
}
