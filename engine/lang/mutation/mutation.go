// Package mutation holds what the languages share in making mutants: the faults,
// what is not worth one, and the switches that put them all in one build.
package mutation

import (
	"cmp"
	"context"
	"slices"

	"certus/engine/lang"
	"certus/engine/lang/probe"
	"certus/engine/record"
)

// Mutator is a lang.Language whose source can be mutated.
type Mutator interface {
	// Faults lists all that a file allows, and reports whether it could parse the file.
	Faults(ctx context.Context, name string, text []byte) (faults []Fault, parsed bool)
	// Switch adds to a kit what runs the files with their faults behind switches.
	Switch(kit *probe.Builder, files []File)
}

// Fault is one small edit, and the place at which a switch can choose it.
type Fault struct {
	Operator record.Operator
	lang.Edit
	Site Site
	// OfPlatform says that it lies in a condition that asks for a platform, of which tests see only one.
	OfPlatform bool
	// Number is its mutant's, once it is chosen.
	Number int
}

// Site is the bytes [Start, End) of a file, for which Variant can stand.
type Site struct {
	Form       Form
	Start, End int
	Variant    string
}

// Form is what a site is to the code around it.
type Form int

// The forms, outermost first.
const (
	Statement Form = iota
	// Declaration cannot be put in a block, so its variant runs after it.
	Declaration
	Expression
	// Argument is a literal that is passed to a call, and is altered by what is put before it.
	Argument
)

// maxSiteBytes bounds what a switch copies.
const maxSiteBytes = 2000

// Faults gathers a file's faults.
type Faults struct {
	All  []Fault
	seen map[lang.Edit]bool
	// platforms holds the spans of the conditions that ask for one.
	platforms [][2]int
}

// NoteCondition takes in a condition, and the byte at which it starts, before its faults are added.
func (f *Faults) NoteCondition(code string, start int) {
	if platform.MatchString(code) {
		f.platforms = append(f.platforms, [2]int{start, start + len(code)})
	}
}

// Add passes over a fault that it already has, and one whose site is too long.
func (f *Faults) Add(fault Fault) {
	if f.seen == nil {
		f.seen = map[lang.Edit]bool{}
	}
	fault.OfPlatform = slices.ContainsFunc(f.platforms, func(span [2]int) bool { return span[0] <= fault.Start && fault.End <= span[1] })
	if !f.seen[fault.Edit] && fault.Site.End-fault.Site.Start <= maxSiteBytes {
		f.seen[fault.Edit], f.All = true, append(f.All, fault)
	}
}

// File is a source file with the faults that were chosen in it.
type File struct {
	probe.Source
	Faults []Fault
}

// Switches returns the insertions that put each fault's site between what wrap gives for it.
func (f File) Switches(wrap func(Fault) (before, after string)) []lang.Edit {
	outermostFirst := slices.SortedStableFunc(slices.Values(f.Faults), func(a, b Fault) int {
		return cmp.Or(cmp.Compare(a.Site.Start, b.Site.Start), cmp.Compare(b.Site.End, a.Site.End), cmp.Compare(a.Site.Form, b.Site.Form))
	})
	var opening, closing []lang.Edit
	for _, fault := range outermostFirst {
		before, after := wrap(fault)
		opening = append(opening, lang.Edit{Start: fault.Site.Start, End: fault.Site.Start, Text: before})
		closing = append(closing, lang.Edit{Start: fault.Site.End, End: fault.Site.End, Text: after})
	}
	slices.Reverse(closing)
	return append(closing, opening...)
}

// Swaps gives each file the text that an interpreter is to load in its place.
func Swaps(files []File, text func(File) []byte) (swaps []probe.Swap) {
	for _, f := range files {
		swaps = append(swaps, probe.Swap{Source: f.Source, With: text(f)})
	}
	return swaps
}
