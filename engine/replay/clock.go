package replay

import "slices"

// Alignment is how well a source's times agree with the broker's clock.
type Alignment string

// The alignments.
const (
	Exact       Alignment = "exact"
	Approximate Alignment = "approximate"
	Unaligned   Alignment = "unaligned"
)

// Clock states how one source was placed on the broker's clock.
type Clock struct {
	Source    string    `json:"source"`
	Alignment Alignment `json:"alignment"`
	Method    string    `json:"method"`
}

// The sources.
const (
	brokerClock    = "broker"
	processClock   = "process"
	browserClock   = "browser"
	terminalClock  = "terminal"
	assistantClock = "assistant"
	datastoreClock = "datastore"
	noEpoch        = "no epoch"
)

// clocks states the alignment of each source that is used.
func clocks(used map[string]bool) []Clock {
	const fromEpoch = "The step's start on the broker's clock, plus the recording's own monotonic time."
	all := []Clock{
		{brokerClock, Exact, "Stamped by the broker as it wrote the entry."},
		{processClock, Approximate, "Stamped when the output reached the broker, after any buffering in the guest."},
		{browserClock, Approximate, fromEpoch},
		{terminalClock, Approximate, fromEpoch},
		{assistantClock, Approximate, fromEpoch},
		{datastoreClock, Unaligned, "Rows carry no time. A change is shown when it was read, after its step."},
		{noEpoch, Unaligned, "The ledger has no start for the step, so its recording is shown when it was stored."},
	}
	return slices.DeleteFunc(all, func(c Clock) bool { return !used[c.Source] })
}
