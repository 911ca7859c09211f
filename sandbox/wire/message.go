package wire

import (
	"encoding/json"
	"time"
)

// Fixed places in a guest.
const (
	PortName  = "certus"
	Workspace = "/work"
	Home      = "/home/certus"
	DataDir   = "/var/lib/certus"
	// Tools holds Certus's collectors and what they write.
	Tools = "/run/certus"
	// RunDisk is where a twin's fresh disk is mounted.
	RunDisk = "/scratch"
)

// User is who a command or a file operation acts as.
type User int

// The users. The zero value is the least privileged.
const (
	App User = iota
	Daemon
	Root
)

// Request opens a call. Exactly one field is set.
type Request struct {
	// Wake is answered by Awake.
	Wake *Wake `json:"wake,omitempty"`
	// Run is answered by Stdout and Stderr frames, then Exit. Closing the stream
	// kills the command, and whatever it started dies with it.
	Run *Command `json:"run,omitempty"`
	// Follow names a command that was kept, and is answered as its Run was.
	Follow string `json:"follow,omitempty"`
	// Accessed is answered by the paths that package access takes.
	Accessed *Accessed `json:"accessed,omitempty"`
	// Unpack is followed by a tar stream.
	Unpack *Unpack `json:"unpack,omitempty"`
	// Uninstall removes what NoteInstalled found.
	Uninstall *Uninstall `json:"uninstall,omitempty"`
	// Collect is answered by a FileHeader and a Data frame for each file, then an
	// empty FileHeader.
	Collect *Collect `json:"collect,omitempty"`
	// Dial is answered by an empty value, after which the stream is the connection.
	Dial *Dial `json:"dial,omitempty"`
	// Listen replaces the ports that tunnel to the host.
	Listen *Listen `json:"listen,omitempty"`
	// Mount makes a further disk's image fit to be a command's Root.
	Mount *Mount `json:"mount,omitempty"`
	// Store is answered by StoreReply.
	Store *StoreCall `json:"store,omitempty"`
	Do    Chore      `json:"do,omitempty"`
}

// Chore is a call with no arguments and an empty answer.
type Chore string

// The chores.
const (
	Ping         Chore = "ping"
	MountRunDisk Chore = "mount"
	// SelfTest checks that the guest has no network device, and that SelfTestHost
	// answers with SelfTestAnswer, which it does once provisioning is over.
	SelfTest Chore = "self-test"
	// NoteInstalled has the agent remember what setup has left in the workspace and the user's .local.
	NoteInstalled Chore = "note-installed"
	FillPageCache Chore = "fill-page-cache"
	// Park readies the agent for a snapshot: once this session ends, it awaits another.
	Park Chore = "park"
)

// The two ends of the network's self-test.
const (
	SelfTestHost   = "self-test.certus.internal"
	SelfTestAnswer = "fixtures"
)

// Wake gives a guest the time and fresh randomness.
type Wake struct {
	Now  time.Time `json:"now"`
	Seed []byte    `json:"seed"`
}

// Awake is the agent's first answer.
type Awake struct {
	Kernel string `json:"kernel"`
}

// Command is a line for /bin/sh.
type Command struct {
	Run      string   `json:"run"`
	Dir      string   `json:"dir,omitempty"`
	Env      []string `json:"env,omitempty"`
	User     User     `json:"user,omitempty"`
	Stdin    []byte   `json:"stdin,omitempty"`
	Terminal bool     `json:"terminal,omitempty"`
	// Root is the root folder of a Mount, for a command of that image.
	Root string `json:"root,omitempty"`
	// Private hides the command's environment from the user's other processes.
	Private bool `json:"private,omitempty"`
	// Log detaches the command: it outlives the call and prints into this file.
	Log string `json:"log,omitempty"`
	// Keep names a command that goes on when the agent parks.
	Keep string `json:"keep,omitempty"`
}

// The size of a command's terminal.
const (
	TerminalColumns = 100
	TerminalRows    = 30
)

// Exit is how a command ended. A signal gives the code 128+n.
type Exit struct {
	Code   int    `json:"code"`
	Signal string `json:"signal,omitempty"`
}

// Unpack removes paths under Dir, then writes an archive there.
type Unpack struct {
	Dir    string   `json:"dir"`
	Remove []string `json:"remove,omitempty"`
	User   User     `json:"user,omitempty"`
}

// Mount lays the image on a device out under Dir, with the guest's DataDir in it.
type Mount struct {
	Device string `json:"device"`
	Dir    string `json:"dir"`
}

// Root is where the image's files then are.
func (m Mount) Root() string { return m.Dir + "/root" }

// Uninstall spares the paths in Keep.
type Uninstall struct {
	Keep []string `json:"keep,omitempty"`
}

// Collect asks for the regular files that absolute globs match.
type Collect struct {
	Globs []string `json:"globs"`
}

// Accessed asks what has been read in some folders of the workspace.
type Accessed struct {
	Folders []string `json:"folders"`
}

// FileHeader precedes a collected file.
type FileHeader struct {
	Path      string `json:"path"`
	Truncated bool   `json:"truncated,omitempty"`
}

// Dial connects to a port on the guest's loopback. With Wait it only answers
// once the port accepts, and keeps no connection.
type Dial struct {
	Port int  `json:"port"`
	Wait bool `json:"wait,omitempty"`
}

// Listen lists ports on which every host name leads to the host.
type Listen struct {
	Ports []int `json:"ports"`
}

// Tunnel opens the only kind of stream that a guest may start.
type Tunnel struct {
	Host string `json:"host"`
	Port int    `json:"port"`
}

// StoreOp is something that the agent does with a datastore.
type StoreOp string

// The operations.
const (
	// StoreWake waits until the datastore answers, and reseeds its randomness.
	StoreWake  StoreOp = "wake"
	StorePing  StoreOp = "ping"
	StoreQuery StoreOp = "query"
	// StoreBaseline reads the rows that later readings are compared with.
	StoreBaseline StoreOp = "baseline"
	// StoreChanges answers with the rows that changed since they were last read,
	// and StoreChangesAgain with those since the same earlier reading once more.
	StoreChanges      StoreOp = "changes"
	StoreChangesAgain StoreOp = "changes-again"
	// StoreWatch starts looking for consumers, and StoreConsumer fails unless the
	// queue named in Query has one.
	StoreWatch    StoreOp = "watch"
	StoreConsumer StoreOp = "consumer"
)

// The account that the application and the agent use on every datastore.
const (
	StoreUser     = "app"
	StorePassword = "certus-app"
)

// Store says where a datastore is.
type Store struct {
	Kind     string `json:"kind"`
	Port     int    `json:"port,omitempty"`
	Database string `json:"database,omitempty"`
	Path     string `json:"path,omitempty"`
}

// StoreCall is one operation on a datastore.
type StoreCall struct {
	Op    StoreOp           `json:"op"`
	Store Store             `json:"store"`
	Query string            `json:"query,omitempty"`
	Args  []json.RawMessage `json:"args,omitempty"`
}

// StoreReply is a datastore's answer. Refusal is its own error for a query,
// which is evidence, unlike a failure to reach it.
type StoreReply struct {
	Columns []string        `json:"columns,omitempty"`
	JSON    json.RawMessage `json:"json,omitempty"`
	Refusal string          `json:"refusal,omitempty"`
}
