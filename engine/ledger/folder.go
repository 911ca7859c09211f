// Package ledger stores runs: an append-only file of entries, the artifacts
// that they name, and signed verdicts. docs/evidence.md specifies the bytes.
package ledger

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"certus/engine/record"
)

// What a run's folder, or its archive, holds.
const (
	entriesFile  = "ledger.jsonl"
	leavesFile   = "ledger.leaves"
	artifactsDir = "artifacts"
	verdictsDir  = "verdicts"
	keysDir      = "keys"
)

var runID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// NewRunID returns a random ID, so that a few leading characters name a run.
func NewRunID() string {
	var id [8]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

// Folder is a data folder's runs and keys. Processes may share one.
type Folder struct {
	runs string
	// Keys signs the folder's verdicts.
	Keys Keyring
}

// Open returns the Folder at dataDir. It is made when it is first written
// to, so that reading and verifying need no write access.
func Open(dataDir string) (*Folder, error) {
	if info, err := os.Stat(dataDir); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("the data folder %s is a file", dataDir)
	}
	return &Folder{runs: filepath.Join(dataDir, "runs"), Keys: Keyring{dir: filepath.Join(dataDir, keysDir)}}, nil
}

// unknownRun is fs.ErrNotExist in a user's words.
type unknownRun struct{ id, dir string }

func (e unknownRun) Error() string { return fmt.Sprintf("no run %q in %s", e.id, e.dir) }
func (e unknownRun) Unwrap() error { return fs.ErrNotExist }

// Dir returns the folder of the run with this ID or unique prefix of one. An
// unknown run gives fs.ErrNotExist.
func (f *Folder) Dir(id string) (string, error) {
	if !runID.MatchString(id) {
		return "", unknownRun{id, f.runs}
	}
	if _, err := os.Stat(filepath.Join(f.runs, id)); err == nil {
		return filepath.Join(f.runs, id), nil
	}
	ids, err := f.ids()
	if err != nil {
		return "", err
	}
	ids = slices.DeleteFunc(ids, func(other string) bool { return !strings.HasPrefix(other, id) })
	switch len(ids) {
	case 0:
		return "", unknownRun{id, f.runs}
	case 1:
		return filepath.Join(f.runs, ids[0]), nil
	default:
		return "", fmt.Errorf("%d runs start with %q, among them %s and %s", len(ids), id, ids[0], ids[1])
	}
}

func (f *Folder) ids() ([]string, error) {
	entries, err := os.ReadDir(f.runs)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list runs: %w", err)
	}
	var ids []string
	for _, e := range entries {
		if e.IsDir() && runID.MatchString(e.Name()) {
			ids = append(ids, e.Name())
		}
	}
	return ids, nil
}

// Load reads a run, sealed or still going, by its ID or a unique prefix.
func (f *Folder) Load(id string) (*Stored, error) {
	dir, err := f.Dir(id)
	if err != nil {
		return nil, err
	}
	id = filepath.Base(dir)
	stored, err := Read(os.DirFS(dir))
	if err != nil {
		return nil, fmt.Errorf("run %s: %w", id, err)
	}
	if stored.Run.Header.Run != id {
		return nil, fmt.Errorf("run %s: %s belongs to run %q", id, entriesFile, stored.Run.Header.Run)
	}
	return stored, nil
}

// DropArtifacts frees a run's artifacts. Its ledger and verdicts still load, but
// it no longer verifies.
func (f *Folder) DropArtifacts(id string) error { return f.remove(id, artifactsDir) }

// Remove deletes a run.
func (f *Folder) Remove(id string) error {
	// The ledger goes first, so that List never sees half a run.
	return cmp.Or(f.remove(id, entriesFile), f.remove(id, "."))
}

// remove takes a whole ID, never a prefix, and passes over what is already gone.
func (f *Folder) remove(id, part string) error {
	if !runID.MatchString(id) {
		return unknownRun{id, f.runs}
	}
	return os.RemoveAll(filepath.Join(f.runs, id, part))
}

// Summary is a run as a list shows it. Only Load checks a run against its signature.
type Summary struct {
	Header record.Header
	// Verdict is the latest, and nil for a run that is not sealed.
	Verdict *record.Verdict
	// Err says why the run could not be read. Header.Run is set even then.
	Err error

	verdicts int
}

// List returns every run, newest first.
func (f *Folder) List() ([]Summary, error) {
	ids, err := f.ids()
	if err != nil {
		return nil, err
	}
	var runs []Summary
	for _, id := range ids {
		summary := f.summarize(id)
		// A run that is being created or removed has no ledger.
		if !errors.Is(summary.Err, errEmpty) {
			runs = append(runs, summary)
		}
	}
	slices.SortFunc(runs, newestFirst)
	return runs, nil
}

func newestFirst(a, b Summary) int {
	return cmp.Or(b.Header.Started.Compare(a.Header.Started), cmp.Compare(a.Header.Run, b.Header.Run))
}

func (f *Folder) summarize(id string) Summary {
	summary := summarize(os.DirFS(filepath.Join(f.runs, id)))
	summary.Header.Run = id
	return summary
}

func summarize(files fs.FS) Summary {
	header, err := readHeader(files)
	if err != nil {
		return Summary{Err: err}
	}
	seals, err := readSeals(files)
	if len(seals) == 0 {
		return Summary{Header: header, Err: err}
	}
	return Summary{Header: header, Verdict: &seals[len(seals)-1].Predicate.Verdict, verdicts: len(seals)}
}
