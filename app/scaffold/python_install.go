package scaffold

import (
	"path"
	"slices"
	"strings"

	"certus/config/shell"
)

// The guest's PATH starts in ~/.local/bin, and setup is undone there, so that is the virtual environment.
const (
	makeVenv  = "python3 -m venv ~/.local"
	installUV = "pip install uv"
	inVenv    = "VIRTUAL_ENV=~/.local "
	uvPip     = "uv pip install --python ~/.local "
)

// fetchPython is the command that makes the virtual environment with another Python than the image's.
func fetchPython(series string) string {
	return "python3 -m venv ~/.local/uv && ~/.local/uv/bin/pip install uv && ~/.local/uv/bin/uv venv --allow-existing --seed --python " + series + " ~/.local"
}

// nativeLibraries gives what a library that has no wheel, or that loads one of the system's, needs from Debian.
var nativeLibraries = map[string]string{
	"psycopg2": "build-essential python3-dev libpq-dev", "psycopg": "libpq5", "psycopg-c": "build-essential python3-dev libpq-dev",
	"mysqlclient": "build-essential python3-dev pkg-config libmariadb-dev", "python-ldap": "build-essential python3-dev libldap-dev libsasl2-dev",
	"uwsgi": "build-essential python3-dev", "python-magic": "libmagic1", "pycairo": "build-essential python3-dev pkg-config libcairo2-dev",
	"weasyprint": "libpango-1.0-0 libpangoft2-1.0-0",
}

func flagged(flag string, values []string) (args string) {
	for _, value := range values {
		args += " " + flag + " " + shell.Word(value)
	}
	return args
}

func specs(list []requirement) (args string) {
	var words []string
	for _, r := range list {
		words = appendNew(words, " "+shell.Word(r.spec))
	}
	return strings.Join(words, "")
}

func (d *draft) needUV() {
	d.setup = appendNew(d.setup, command{run: installUV})
}

// installLibraries has setup install what the project depends on, and never the project itself.
func (d *draft) installLibraries(p *pythonProject, s *selection) {
	for _, r := range p.requirements {
		// An oci image of Python has a compiler and the usual headers.
		if d.oci == "" || !strings.HasPrefix(nativeLibraries[r.name], "build-essential") || r.name == "python-ldap" {
			d.install(slices.DeleteFunc(strings.Fields(nativeLibraries[r.name]), func(name string) bool { return d.oci != "" && name == "python3-dev" })...)
		}
	}
	program, listed := "pip install", s.listed.named
	coveredByFiles := len(s.extras)+len(s.groups) == 0 && !slices.ContainsFunc(names(p.needs), func(name string) bool {
		return !slices.Contains(names(listed), name)
	})
	args := flagged("-r", s.files) + specs(s.loose)
	switch {
	case s.installer != pip:
		d.installLocked(p, s)
		program = uvPip + "--compile-bytecode"
	case p.scripted:
		// Its backend needs the sources, which setup does not have.
		if !coveredByFiles || len(listed) == 0 {
			d.installEditable(p, "--compile-bytecode ", s.extras, "Only building the project tells what it depends on, so each twin installs that.")
		}
	case !coveredByFiles:
		// pip cannot install what a project depends on without the project.
		d.needUV()
		manifest := path.Join(p.dir, "pyproject.toml")
		d.input(manifest)
		program = uvPip + "--compile-bytecode"
		if p.declared.Project.Name != "" {
			program += " -r " + shell.Word(manifest) + flagged("--extra", s.extras)
		}
		for _, name := range s.groups {
			program += " --group " + shell.Word(strings.TrimPrefix(manifest+":"+name, "pyproject.toml:"))
		}
		args += " "
	}
	d.input(s.listed.all...)
	if len(s.listed.local) > 0 {
		drop := "sed -i -E " + shell.Quote("/"+localLine.String()+"/d")
		for _, file := range s.listed.local {
			drop += " " + shell.Word("./"+file)
		}
		d.setup = append(d.setup, command{drop, "The repository's own code comes from the checkout."})
	}
	if why := from(s.at); args != "" {
		if s.installer != pip {
			why = "The tests need these too."
		}
		d.setup = append(d.setup, command{strings.TrimSpace(program + args), why})
	}
}

// installLocked uses the installer that wrote the lock. Where the manifest has moved on, each follows it or fails.
func (d *draft) installLocked(p *pythonProject, s *selection) {
	d.needUV()
	var run string
	files := []string{"pyproject.toml", string(s.installer) + ".lock", string(s.installer) + ".toml"}
	switch s.installer {
	case uv:
		run = "UV_PROJECT_ENVIRONMENT=~/.local uv sync --python ~/.local --inexact --no-install-local --compile-bytecode"
		if p.scripted {
			run += " --frozen"
		}
		if len(p.declared.Tool.UV.Workspace.Members) > 0 {
			run += " --all-packages"
		}
		if s.lean {
			run += " --no-default-groups"
		}
		run += flagged("--extra", s.extras) + flagged("--group", s.groups)
	case poetry:
		run = inVenv + "uvx --python ~/.local poetry install --no-interaction --no-root --no-directory --compile" + flagged("--extras", s.extras)
		if s.lean {
			run += flagged("--only", append([]string{"main"}, s.groups...))
		} else {
			run += flagged("--with", s.groups)
		}
	case pdm:
		run = inVenv + "uvx --python ~/.local pdm install --no-self --frozen-lockfile" + flagged("--group", appendNew(slices.Clone(s.extras), s.groups...))
	default:
		run, files = inVenv+"uvx --python ~/.local pipenv install --dev", []string{"Pipfile", "Pipfile.lock"}
	}
	for _, name := range files {
		d.input(path.Join(p.dir, name))
	}
	// A lock is checked against the manifests of the folders that it names.
	if lock := d.repo.text(path.Join(p.dir, files[1])); strings.Count(lock, "source = { editable = ")+strings.Count(lock, "source = { virtual = ") > 1 ||
		strings.Contains(lock, "source = { directory = ") || strings.Contains(lock, `type = "directory"`) {
		d.inputs = appendNew(d.inputs, "**/pyproject.toml")
	}
	d.setup = append(d.setup, command{inDir(p.dir, run), from(s.at)})
	if s.installer == pdm || s.installer == pipenv {
		d.setup = append(d.setup, command{"python3 -m compileall -q ~/.local/lib >/dev/null || true", "Compile the libraries once, and not in each twin."})
	}
}

// installEditable has each twin run the project's build backend, which leaves its code in the checkout.
func (d *draft) installEditable(p *pythonProject, flags string, extras []string, why string) {
	d.needUV()
	if compiled.MatchString(p.settings) && d.oci == "" {
		d.install("build-essential", "python3-dev")
	}
	target := "."
	if len(extras) > 0 {
		target += "[" + strings.Join(extras, ",") + "]"
	}
	p.built = true
	d.build = append(d.build, command{inDir(p.dir, gitVersion(p)+uvPip+flags+"--editable "+shell.Word(target)), why})
}
