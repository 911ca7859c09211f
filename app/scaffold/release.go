package scaffold

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// fit is how well one Debian release serves the projects.
type fit struct {
	release                       string
	wrongPython                   bool
	packages, missing, mismatched []string
	// gap sums how many major versions the mismatched libraries are off by.
	gap int
}

func (f fit) faults() int {
	faults := 2*len(f.missing) + len(f.mismatched) + 3*f.gap
	if f.wrongPython {
		faults += 1000
	}
	return faults
}

func (d *draft) chooseRelease(ctx context.Context, projects []*pythonProject, needsTrixie bool) {
	best := d.fit(ctx, trixie, projects)
	if best.faults() > 0 && !needsTrixie {
		if older := d.fit(ctx, bookworm, projects); older.faults() < best.faults() {
			best = older
		}
	}
	python := leading(runtimesOf(best.release).python, 2)
	d.release = best.release
	d.imageWhy = fmt.Sprintf("Python %s and its libraries come from Debian, so a change to a pinned version is not tested.", python)
	d.install("python3", "python-is-python3")
	d.install(best.packages...)
	if best.wrongPython {
		d.note("The project asks for Python %s, and Debian %s has %s. An oci image gives the exact version.",
			cmp.Or(projects[0].pinned, projects[0].versions), best.release, python)
	}
	if len(best.missing) > 0 {
		d.note("Debian %s does not package %s. Code that imports them will not load.", best.release, strings.Join(best.missing, ", "))
	}
	if len(best.mismatched) > 0 {
		d.note("Debian %s has other versions than the project asks for: %s.", best.release, strings.Join(best.mismatched, ", "))
	}
}

func (d *draft) fit(ctx context.Context, release string, projects []*pythonProject) fit {
	f, python := fit{release: release}, runtimesOf(release).python
	var wanted []requirement
	own := func(name string) bool {
		return slices.ContainsFunc(projects, func(p *pythonProject) bool { return p.name == name })
	}
	for _, p := range projects {
		f.wrongPython = f.wrongPython || !allows(p.versions, python) || !allows(leading(p.pinned, 2), python)
		for _, r := range p.requirements {
			// The zone database is the system's on Debian, and no Python library.
			if r.name == "tzdata" {
				f.packages = append(f.packages, "tzdata")
			} else if r.appliesTo(python) && !own(r.name) {
				wanted = append(wanted, r)
			}
		}
	}
	index, err := d.Index(ctx, release)
	if err != nil {
		d.note("Debian's package list could not be read (%v), so the python3- names are guesses. One that Debian lacks stops the image's build.", err)
		for _, r := range wanted {
			f.packages = append(f.packages, cmp.Or(irregularPackage(r.name), "python3-"+strings.TrimSuffix(strings.TrimPrefix(r.name, "python-"), "-binary")))
		}
		return f
	}
	for _, r := range wanted {
		name := index.find(r.name)
		if name == "" {
			f.missing = appendNew(f.missing, r.name)
			continue
		}
		f.packages = append(f.packages, name)
		if !r.suits(index.versions[name]) {
			f.mismatched = appendNew(f.mismatched, fmt.Sprintf("%s %s (not %s)", r.name, index.versions[name], r.versions))
			f.gap += r.majorGap(index.versions[name])
		}
		f.packages = append(f.packages, index.extras(name, r.extras)...)
	}
	for _, module := range d.testImports(projects) {
		if name := "python3-" + normalise(module); index.versions[name] != "" && !own(normalise(module)) {
			f.packages = append(f.packages, name)
		}
	}
	return f
}

var imports = regexp.MustCompile(`(?m)^(?:import|from) ([a-z]\w*)`)

// testImports lists the top-level modules that tests import and the repository
// does not hold. They show the test dependencies that no manifest declares.
func (d *draft) testImports(projects []*pythonProject) (modules []string) {
	// Debian has packages by these names, which are also the standard library's.
	local := map[string]bool{"venv": true, "dbm": true, "test": true, "distutils": true, "doc": true, "dev": true}
	for _, file := range d.repo.files {
		if stem, ok := strings.CutSuffix(file, ".py"); ok {
			local[path.Base(stem)], local[path.Base(path.Dir(file))] = true, true
		}
	}
	for _, p := range projects {
		for _, file := range slices.Concat(p.tests, conftests(d.repo, p)) {
			for _, match := range imports.FindAllStringSubmatch(d.repo.text(file), -1) {
				if !local[match[1]] {
					modules = appendNew(modules, match[1])
				}
			}
		}
	}
	return modules
}
