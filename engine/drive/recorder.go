package drive

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"certus/config"
	"certus/engine/drive/coverage"
	"certus/engine/ledger"
	"certus/engine/record"
	"certus/sandbox/egress"
	"certus/sandbox/lifecycle"
	"certus/sandbox/machine"
)

// Limits on what one twin may record.
const (
	// Past MaxCalls fixture calls, or MaxCallHeaders bytes of their URLs and
	// headers, none of them is evidence.
	MaxCalls       = 2000
	MaxCallHeaders = 2 << 20
	// Past MaxEvidence bytes of artifacts, the plan stops.
	MaxEvidence = 512 << 20
)

// Recorder hands one twin's events to the broker, and keeps what the current
// step has caused. It is safe for concurrent use.
type Recorder struct {
	// Idle names the services that both twins lack. Any step but a suite of tests
	// may depend on them.
	Idle  []string
	Meter coverage.Meter
	Memo  *Memo

	broker *ledger.Broker
	scope  record.Scope
	env    *config.Env
	raw    *rawBlobs
	lost   sync.Once
	stored atomic.Int64
	// read holds the workspace's files that are known to have been read.
	read map[string]bool
	// everywhere holds all its folders, once a step is traced, and readAtStart what had been read by then.
	everywhere, readAtStart []string

	mu                   sync.Mutex
	calls                []record.FixtureCall
	callCount, callBytes int
	logs                 map[string][]byte
	logCut               map[string]bool
	// callsSeen and logsSeen are how much of each the last observation had.
	callsSeen int
	logsSeen  map[string]int
}

// NewRecorder returns a recorder for one side of one trial.
func NewRecorder(broker *ledger.Broker, scope record.Scope, env *config.Env) *Recorder {
	return &Recorder{broker: broker, scope: scope, env: env, raw: &rawBlobs{}, read: map[string]bool{}, logs: map[string][]byte{}, logCut: map[string]bool{}, logsSeen: map[string]int{}}
}

func (r *Recorder) append(e record.Entry) {
	e.Scope = r.scope
	r.broker.Append(e)
}

// Event records something that the sandbox reported.
func (r *Recorder) Event(e lifecycle.Event) {
	if out := e.Output; out != nil {
		r.mu.Lock()
		r.logs[out.Process] = append(r.logs[out.Process], out.Text...)
		r.logCut[out.Process] = r.logCut[out.Process] || out.Text == machine.LogCut
		r.mu.Unlock()
	}
	r.append(record.Entry{Event: e})
}

// Call records a request that a fixture answered.
func (r *Recorder) Call(c egress.Call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.callCount++
	if r.callBytes += len(fmt.Sprint(c.Method, c.URL, c.Header, c.ReplyHeader)); r.tooManyCalls() {
		return
	}
	call := record.FixtureCall{Fixture: c.Fixture, Matched: c.Matched, HTTPExchange: record.HTTPExchange{
		Method: c.Method, URL: c.URL, Status: c.Status,
		Request:  r.message(c.Fixture+" request", c.Header, c.Body, c.Truncated),
		Response: r.message(c.Fixture+" response", c.ReplyHeader, c.ReplyContents, false),
	}}
	r.calls = append(r.calls, call)
	r.append(record.Entry{Call: &call})
}

func (r *Recorder) tooManyCalls() bool {
	return r.callCount > MaxCalls || r.callBytes > MaxCallHeaders || r.overLimit() != nil
}

func (r *Recorder) overLimit() error {
	if r.stored.Load() > MaxEvidence {
		return fmt.Errorf("the plan recorded more than %d MiB", MaxEvidence>>20)
	}
	return nil
}

// beginPlan forgets what start-up caused.
func (r *Recorder) beginPlan() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = nil
	clear(r.logs)
}

// beginStep forgets what an observation already has, and keeps what came after it.
func (r *Recorder) beginStep() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls, r.callsSeen = r.calls[r.callsSeen:], 0
	for name, seen := range r.logsSeen {
		r.logs[name] = r.logs[name][seen:]
	}
	clear(r.logsSeen)
}

// effects leaves out whatever went past a limit, which makes it missing evidence.
func (r *Recorder) effects() (map[string][]record.FixtureCall, map[string]record.Blob) {
	r.mu.Lock()
	defer r.mu.Unlock()
	calls, logs := map[string][]record.FixtureCall{}, map[string]record.Blob{}
	for name := range r.env.Fixtures {
		if !r.tooManyCalls() {
			calls[name] = slices.DeleteFunc(append([]record.FixtureCall{}, r.calls...), func(c record.FixtureCall) bool { return c.Fixture != name })
		}
	}
	for _, name := range r.env.StartOrder() {
		logs[name] = r.put(name+" log", "text/plain", r.logs[name], r.logCut[name])
		r.logsSeen[name] = len(r.logs[name])
	}
	r.callsSeen = len(r.calls)
	return calls, logs
}

// Put stores an artifact.
func (r *Recorder) Put(name, mediaType string, data []byte) record.Blob {
	return r.put(name, mediaType, data, false)
}

// PutTruncated stores an artifact that was cut at a limit.
func (r *Recorder) PutTruncated(name, mediaType string, data []byte) record.Blob {
	return r.put(name, mediaType, data, true)
}

// HoldsSecret reports whether storing data would take a secret out of it.
func (r *Recorder) HoldsSecret(data []byte) bool {
	return !bytes.Equal(r.broker.Observed().Bytes(data), data)
}

func (r *Recorder) put(name, mediaType string, data []byte, truncated bool) record.Blob {
	blob := r.broker.PutObserved(r.scope, name, mediaType, data, truncated)
	r.stored.Add(int64(len(data)))
	// Two logins' answers may be alike once redacted, and each has its own token to carry.
	if hash := fmt.Sprintf("%x", sha256.Sum256(data)); hash != blob.SHA256 {
		blob.Unredacted = hash
	}
	r.raw.Store(cmp.Or(blob.Unredacted, blob.SHA256), data)
	return blob
}

// putOwn stores what Certus's own instruments wrote, which no pattern of the policy's should touch.
func (r *Recorder) putOwn(name, mediaType string, data []byte, truncated bool) record.Blob {
	store := r.broker.Put
	if truncated {
		store = r.broker.PutTruncated
	}
	r.stored.Add(int64(len(data)))
	return store(r.scope, name, mediaType, data)
}

func (r *Recorder) message(name string, header http.Header, body []byte, truncated bool) record.Message {
	m := record.Message{Headers: map[string]string{}, Body: r.put(name, header.Get("Content-Type"), body, truncated)}
	for key, values := range header {
		m.Headers[strings.ToLower(key)] = strings.Join(values, ", ")
	}
	return m
}

// rawBlobs holds artifacts as they were before redaction, in memory only. A
// plan that carries a token from one step to the next needs the real one.
type rawBlobs struct{ sync.Map }

func (b *rawBlobs) Open(blob record.Blob) (io.ReadCloser, error) {
	data, ok := b.Load(cmp.Or(blob.Unredacted, blob.SHA256))
	if !ok {
		return nil, fs.ErrNotExist
	}
	return io.NopCloser(bytes.NewReader(data.([]byte))), nil
}
