package scaffold

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"certus/app/scaffold/pipeline"
)

// The Debian releases that a draft may choose.
const (
	trixie   = "trixie"
	bookworm = "bookworm"
)

// shipped is the version of a runtime that a Debian release has for its whole life.
func shipped(tool pipeline.Tool, release string) string {
	return map[string]map[pipeline.Tool]string{
		bookworm: {pipeline.Python: "3.11.2", pipeline.Node: "18.20.4"},
		trixie:   {pipeline.Python: "3.13.5", pipeline.Node: "20.19.2"},
	}[release][tool]
}

var (
	versionNumber = regexp.MustCompile(`\d+(?:\.\d+){0,2}`)
	// PEP 440's ~=1.2 is ^1.2, and its ~=1.2.3 is ~1.2.3.
	compatibleMinor = regexp.MustCompile(`~=\s*(\d+\.\d+)\s*(,|$)`)
)

// allows reports whether version meets an npm, Poetry or PEP 440 range. What
// cannot be compared is allowed.
func allows(constraint, version string) bool {
	constraint = compatibleMinor.ReplaceAllString(constraint, "^$1$2")
	constraint = strings.NewReplacer("~=", "~", "===", "=", "==", "=").Replace(constraint)
	parsed, err := semver.NewConstraint(constraint)
	if err != nil {
		return true
	}
	v, err := semver.NewVersion(version)
	return err != nil || parsed.Check(v)
}

// leading keeps the first n numbers of a version.
func leading(version string, n int) string {
	parts := strings.Split(version, ".")
	return strings.Join(parts[:min(n, len(parts))], ".")
}

// runtime is what a project says of the Python or Node that it needs.
type runtime struct {
	tool pipeline.Tool
	// pinned is the version that a file names, and allowed the manifest's range.
	pinned  pipeline.Value
	allowed string
	// tested holds the versions of its CI.
	tested []pipeline.Value
	// mayBeOld allows a version whose support has ended, though no file pins it.
	mayBeOld bool
}

// series is the part of a version that names a line of releases, as 3.12 or 22.
func (r runtime) series(version string) string {
	if r.tool == pipeline.Python {
		return leading(version, 2)
	}
	return leading(version, 1)
}

// usualSeries lists a runtime's lines of releases, the safest guess first.
var usualSeries = map[pipeline.Tool][]string{
	pipeline.Python: {"3.13", "3.12", "3.11", "3.14", "3.10", "3.9", "3.8", "3.15"},
	pipeline.Node:   {"22", "24", "20", "26", "18", "16", "14", "25", "23", "21", "19"},
}

// supportedSeries is the oldest whose image can still install packages, and oldestSeries the oldest under which Certus can run tests.
var (
	supportedSeries = map[pipeline.Tool]string{pipeline.Python: "3.9", pipeline.Node: "18"}
	oldestSeries    = map[pipeline.Tool]string{pipeline.Python: "3.8", pipeline.Node: "14"}
)

// pin is the series that the project pins, or "". A bare 3 pins no Python.
func (r runtime) pin() string {
	if series := r.series(r.pinned.Text); r.tool != pipeline.Python || strings.Contains(series, ".") {
		return series
	}
	return ""
}

// best is the series to use where any can be had, and the place that says so, if one does.
func (r runtime) best() pipeline.Value {
	if r.pin() != "" {
		return pipeline.Value{Text: r.pin(), At: r.pinned.At}
	}
	possible := slices.DeleteFunc(slices.Clone(usualSeries[r.tool]), func(series string) bool { return !allows(r.allowed, series+".99") })
	// An old CI file is no reason for an image whose packages can no longer be installed.
	floor := supportedSeries[r.tool]
	if r.mayBeOld {
		floor = oldestSeries[r.tool]
	}
	for _, series := range possible {
		if at, ok := r.tests(series); ok && (allows(">="+floor, series) || !slices.Contains(possible, floor)) {
			return pipeline.Value{Text: series, At: at}
		}
	}
	isNewer := func(v pipeline.Value) bool { return allows(">="+floor, r.series(v.Text)) }
	if len(r.tested) > 0 && !slices.ContainsFunc(r.tested, isNewer) && slices.Contains(possible, floor) {
		return pipeline.Value{Text: floor}
	}
	return pipeline.Value{Text: append(possible, usualSeries[r.tool][0])[0]}
}

func (r runtime) tests(version string) (pipeline.Place, bool) {
	for _, tested := range r.tested {
		if r.series(tested.Text) == r.series(version) {
			return tested.At, true
		}
	}
	return pipeline.Place{}, false
}

func (r runtime) accepts(version string) bool {
	return allows(r.allowed, version) && (r.pin() == "" || r.pin() == r.series(version))
}

// chooseRelease settles on the Debian release whose runtime suits the project, unless one is chosen already.
func (d *draft) chooseRelease(r runtime) {
	fit := func(release string) (fit int) {
		has := shipped(r.tool, release)
		if r.accepts(has) {
			fit += 4
		}
		if _, ok := r.tests(has); ok {
			fit += 2
		}
		// A project that has only met older versions does better on the older release.
		if release == bookworm && allows("<="+has, r.best().Text) {
			fit++
		}
		return fit
	}
	if !d.releaseChosen && fit(bookworm) > fit(trixie) {
		d.release = bookworm
	}
	d.releaseChosen = true
}

// mustFetch returns the series of a runtime that setup has to fetch, or "" if Debian's will do.
func (d *draft) mustFetch(r runtime) string {
	d.chooseRelease(r)
	has, best := shipped(r.tool, d.release), r.best()
	// Code that has only met newer Pythons often needs one, whatever its manifest says.
	isTooOld := r.tool == pipeline.Python && r.pin() == "" && len(r.tested) > 0 &&
		!slices.ContainsFunc(r.tested, func(v pipeline.Value) bool { return allows(">="+r.series(v.Text), has) })
	if (!r.accepts(has) || isTooOld) && !d.choices.imageRuntimes {
		return best.Text
	}
	if _, tested := r.tests(has); !r.accepts(has) || !tested && best.At.File != "" && r.pin() == "" {
		d.note("The project uses %s %s, and Debian %s has %s. An oci image gives the exact version.", strings.ToUpper(string(r.tool[:1]))+string(r.tool[1:]), best.Text, d.release, r.series(has))
	}
	return ""
}

// useImageOf chooses the image of Python or Node, and notes if CI's version was passed over for its age.
func (d *draft) useImageOf(r runtime) {
	usual := r.best()
	r.mayBeOld = true
	switch old := r.best(); {
	case d.choices.oldRuntimes:
		usual = old
	case old != usual:
		d.outranCI = fmt.Sprintf("%s:%s", r.tool, old.Text)
	}
	d.useImage(string(r.tool), usual)
}

// useImage chooses a language's own image.
func (d *draft) useImage(name string, version pipeline.Value) {
	d.oci, d.imageWhy = fmt.Sprintf("%s:%s", name, version.Text), from(version.At)
}

// from is the comment on a line that was taken from a place, and is empty for no place.
func from(at pipeline.Place) string {
	if at.File == "" {
		return ""
	}
	return "From " + at.String() + "."
}
