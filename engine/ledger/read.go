package ledger

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"reflect"
	"slices"

	"certus/engine/record"
)

// Limits on a ledger, for the writer and the reader alike.
const (
	MaxEntryBytes  = 16 << 20
	MaxLedgerBytes = 1 << 30
	MaxEntries     = 2_000_000
)

var errEmpty = errors.New(entriesFile + " is missing or empty")

// Stored is a run as it was read back.
type Stored struct {
	Run *record.Run
	// Verdicts holds the signed verdicts, oldest first. It is empty while the run is going.
	Verdicts []record.Verdict
	// Seals holds the statement around each verdict.
	Seals []Seal
	record.Blobs

	files fs.FS
}

// Read reads a run's folder or archive. It fails, naming the object, unless each
// verdict's signature holds and covers exactly these entries. Artifacts are
// checked as they are opened.
func Read(files fs.FS) (*Stored, error) {
	// Verdicts come first: once one exists, the ledger has stopped growing.
	seals, err := readSeals(files)
	if err != nil {
		return nil, err
	}
	s := &Stored{Run: &record.Run{}, Seals: seals, Blobs: blobs{files}, files: files}
	d := decoder{run: s.Run}
	if len(seals) > 0 {
		expected := min(max(seals[0].Predicate.Ledger.Entries, 0), MaxEntries)
		s.Run.Entries, d.hashes = make([]record.Entry, 0, expected), make(leaves, 0, expected*sha256.Size)
	}
	torn, err := scanLines(files, d.add)
	// The first bad entry is the one to name.
	if err := cmp.Or(d.flush(), err); err != nil {
		return nil, err
	}
	if len(seals) == 0 {
		return s, nil
	}
	if torn {
		return nil, fmt.Errorf("%s: entry %d is cut short", entriesFile, len(s.Run.Entries))
	}
	binding := bind(s.Run, d.policy, d.hashes.root())
	stored, err := readLimited(files, leavesFile, MaxEntries*sha256.Size)
	if err != nil {
		return nil, fmt.Errorf("%s is missing or unreadable: %s", leavesFile, err.Error())
	}
	for _, seal := range seals {
		if err := binding.check(seal, d.hashes, stored); err != nil {
			return nil, err
		}
		s.Verdicts = append(s.Verdicts, seal.Predicate.Verdict)
	}
	return s, nil
}

// Sealed returns an error unless the run has a verdict.
func (s *Stored) Sealed() error {
	if len(s.Seals) == 0 {
		return fmt.Errorf("run %s has no %s: it is still going, or was interrupted", s.Run.Header.Run, sealFile(1))
	}
	return nil
}

// Latest returns the verdict that stands in a sealed run.
func (s *Stored) Latest() record.Verdict { return s.Verdicts[len(s.Verdicts)-1] }

// Untrusted returns the first seal that none of the keys signed, or nil.
func (s *Stored) Untrusted(keys []PublicKey) *Seal {
	for _, seal := range s.Seals {
		if !slices.ContainsFunc(keys, func(k PublicKey) bool { return bytes.Equal(k, seal.Key) }) {
			return &seal
		}
	}
	return nil
}

func (b Binding) check(seal Seal, computed, stored leaves) error {
	switch signed := seal.Predicate.Binding; {
	case b.PolicyDigest != signed.PolicyDigest:
		return fmt.Errorf("%s: the policy in entry 0 has digest %s, but %s signed %s", entriesFile, b.PolicyDigest, seal.File(), signed.PolicyDigest)
	case b.Ledger.Entries < signed.Ledger.Entries:
		return fmt.Errorf("%s: entry %d is missing, of the %d that %s signed", entriesFile, b.Ledger.Entries, signed.Ledger.Entries, seal.File())
	case b.Ledger != signed.Ledger && stored.root() == signed.Ledger:
		return fmt.Errorf("%s: entry %d is not the one that %s signed", entriesFile, computed.firstDifference(stored), seal.File())
	case b.Ledger != signed.Ledger:
		return fmt.Errorf("%s was altered: its root is %s, but %s signed %s", entriesFile, b.Ledger.Hash, seal.File(), signed.Ledger.Hash)
	case !bytes.Equal(computed, stored):
		return fmt.Errorf("%s: hash %d is not that of its entry", leavesFile, computed.firstDifference(stored))
	case !reflect.DeepEqual(b, signed) || !reflect.DeepEqual(seal.Subject, b.subject()):
		return fmt.Errorf("%s names another run, repository, commit, isolation, manifest or debt than %s does", seal.File(), entriesFile)
	default:
		return nil
	}
}

// policyDigest hashes the policy as the header's line spells it, so that a later
// version with more policy keys still finds the same digest.
func policyDigest(headerLine []byte) string {
	var e struct {
		Header struct {
			Policy json.RawMessage `json:"policy"`
		} `json:"header"`
	}
	_ = json.Unmarshal(headerLine, &e) // the line has already been decoded once
	return "sha256:" + sha256Hex(e.Header.Policy)
}

func readHeader(files fs.FS) (record.Header, error) {
	var e record.Entry
	var invalid error
	_, err := scanLines(files, func(line []byte) bool {
		invalid = decodeEntry(line, 0, &e)
		return false
	})
	if err := cmp.Or(err, invalid); err != nil {
		return record.Header{}, err
	}
	return *e.Header, nil
}

// scanLines yields whole lines until told to stop. Torn reports a last line
// with no newline, which a run that is still being written may have.
func scanLines(files fs.FS, yield func(line []byte) bool) (torn bool, err error) {
	f, err := files.Open(entriesFile)
	if errors.Is(err, fs.ErrNotExist) {
		return false, errEmpty
	} else if err != nil {
		return false, err
	}
	defer f.Close()
	limited := &io.LimitedReader{R: f, N: MaxLedgerBytes + 1}
	lines := bufio.NewScanner(limited)
	lines.Buffer(make([]byte, 64<<10), MaxEntryBytes)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if i := bytes.IndexByte(data, '\n'); i >= 0 {
			return i + 1, data[:i], nil
		}
		torn = atEOF && len(data) > 0
		return 0, nil, nil
	})
	var seq int64
	for ; lines.Scan(); seq++ {
		if seq == MaxEntries || limited.N == 0 {
			return false, errTooLong
		}
		if !yield(lines.Bytes()) {
			return false, nil
		}
	}
	if err := lines.Err(); err != nil {
		return false, fmt.Errorf("%s: entry %d: %w", entriesFile, seq, err)
	}
	if seq == 0 {
		return false, errEmpty
	}
	return torn, nil
}

var errTooLong = fmt.Errorf("%s is past the limit of %d entries or %d bytes", entriesFile, MaxEntries, MaxLedgerBytes)
