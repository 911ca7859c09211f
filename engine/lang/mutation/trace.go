package mutation

import (
	"path"
	"strconv"
	"strings"

	"certus/engine/lang/probe"
	"certus/engine/record"
)

// SwitchName is the file, in a layout's Scratch, that holds the number of the
// mutant that is on, or 0 to have every site note what reaches it. A process
// looks for it at each site until it is there, so a running service obeys it.
const SwitchName = "mutants.switch"

// NoneOn is a number that no mutant has. With it the sites note nothing, and cost what they do in a mutant's trial.
const NoneOn = "999999"

// SwitchFile is that file's path.
func SwitchFile(at probe.Layout) string { return path.Join(at.Scratch, SwitchName) }

// TraceFile is where the sites append their notes. Each is a line of fields with
// tabs between: a mutant's number, an Event, and for Reached as much as is known
// of the running test's file and titles.
func TraceFile(at probe.Layout) string { return path.Join(at.Scratch, "mutants.trace") }

// Placeholders fills in the two paths for a language's guest code.
func Placeholders(at probe.Layout) []string {
	return []string{"@SWITCH@", string(probe.Literal(SwitchFile(at))), "@TRACE@", string(probe.Literal(TraceFile(at)))}
}

// Event is what happened at a mutant's site.
type Event string

// The events.
const (
	// Early is a site that ran before there was a switch: in the build, or as a service started.
	Early Event = "early"
	// Reached is a site that ran with no mutant on.
	Reached Event = "reached"
	// Fired is a site whose mutant took effect.
	Fired Event = "fired"
	// Unbuilt is a mutant that was taken out, because it does not compile.
	Unbuilt Event = "unbuilt"
)

// Visit is the test that reached a site. File is empty, or Titles nil, where that is not known.
type Visit struct {
	File   string
	Titles []string
}

// Trace holds a twin's notes, by mutant and event.
type Trace map[int]map[Event][]Visit

// TraceOf reads a twin's trace. Where there is none to read, no mutant took effect.
func TraceOf(twin *record.Twin, blobs record.Blobs) Trace {
	if twin.Trace == nil {
		return nil
	}
	text, _ := record.ReadBlob(blobs, *twin.Trace)
	return ParseTrace(text)
}

// ParseTrace passes over lines that it cannot read. The code under test can write anything there.
func ParseTrace(text []byte) Trace {
	trace := Trace{}
	for line := range strings.Lines(string(text)) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		number, err := strconv.Atoi(fields[0])
		if err != nil || len(fields) < 2 {
			continue
		}
		var visit Visit
		if len(fields) > 2 {
			visit = Visit{File: fields[2], Titles: append([]string(nil), fields[3:]...)}
		}
		if trace[number] == nil {
			trace[number] = map[Event][]Visit{}
		}
		event := Event(fields[1])
		trace[number][event] = append(trace[number][event], visit)
	}
	return trace
}

// Has reports whether the event was noted for a mutant.
func (t Trace) Has(number int, e Event) bool { return len(t[number][e]) > 0 }
