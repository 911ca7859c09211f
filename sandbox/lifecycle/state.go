// Package lifecycle holds a sandbox's states and the records made of them.
// Nothing here acts. Ledgers store these types, so their JSON is a lasting format.
package lifecycle

import "slices"

// Side is one of the two twins.
type Side string

// The sides.
const (
	Base Side = "base"
	Head Side = "head"
)

// Sides lists both twins in the order they are shown.
var Sides = [2]Side{Base, Head}

// State is a point in a sandbox's life.
type State string

// The states.
const (
	Requested        State = "requested"
	SnapshotRestored State = "snapshot_restored"
	Forked           State = "forked"
	DeltaApplied     State = "delta_applied"
	RunDiskAttached  State = "run_disk_attached"
	DatastoresReady  State = "datastores_ready"
	ConfigInjected   State = "config_injected"
	SecretsLeased    State = "secrets_leased"
	NetworkAttached  State = "network_attached"
	AppStarting      State = "app_starting"
	CrashLooping     State = "crash_looping"
	Ready            State = "ready"
	Driving          State = "driving"
	Collecting       State = "collecting"
	TearingDown      State = "tearing_down"
	Destroyed        State = "destroyed"
)

// States lists every state in the order of a sandbox's life.
var States = []State{
	Requested, SnapshotRestored, Forked, DeltaApplied, RunDiskAttached, DatastoresReady,
	ConfigInjected, SecretsLeased, NetworkAttached, AppStarting, CrashLooping, Ready,
	Driving, Collecting, TearingDown, Destroyed,
}

// exits lists where each state may lead, teardown aside.
var exits = map[State][]State{
	"":               {Requested},
	Requested:        {SnapshotRestored},
	SnapshotRestored: {Forked},
	Forked:           {DeltaApplied},
	DeltaApplied:     {RunDiskAttached},
	RunDiskAttached:  {DatastoresReady},
	DatastoresReady:  {ConfigInjected},
	ConfigInjected:   {SecretsLeased},
	SecretsLeased:    {NetworkAttached},
	NetworkAttached:  {AppStarting},
	AppStarting:      {Ready, CrashLooping},
	Ready:            {Driving, AppStarting},
	Driving:          {Collecting},
	Collecting:       {},
	CrashLooping:     {},
	TearingDown:      {Destroyed},
}

// Allows reports whether a sandbox in state s may move to next.
func (s State) Allows(next State) bool {
	if next == TearingDown {
		return s != "" && s != TearingDown && s != Destroyed
	}
	return slices.Contains(exits[s], next)
}

// Transition records that a state was reached.
type Transition struct {
	From State `json:"from,omitempty"`
	To   State `json:"to"`
	// TookMS is the time since From was reached.
	TookMS int64 `json:"took_ms"`
}
