package ledger

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	jsonv2 "github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"certus/engine/record"
)

// A batch is decoded once it has this many lines or bytes.
const (
	batchLines = 8192
	batchBytes = 4 << 20
)

// asEncodingJSON makes its successor behave as encoding/json does, in half the time.
// It keeps its own errors, since the old ones cost a second pass over each line.
var asEncodingJSON = jsonv2.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false), jsonv2.WithUnmarshalers(
	jsonv2.UnmarshalFunc(func(data []byte, n *json.Number) error { return json.Unmarshal(data, n) })))

// decoder adds a ledger's lines to a run. Decoding is most of the time that reading
// takes, so it is done a batch at a time, on every core.
type decoder struct {
	run    *record.Run
	hashes leaves
	// policy is the digest of the header's policy.
	policy string
	err    error

	lines   [][]byte
	text    []byte
	entries []record.Entry
}

// add copies a line, and reports whether all is well so far.
func (d *decoder) add(line []byte) bool {
	d.text = append(d.text, line...)
	d.lines = append(d.lines, d.text[len(d.text)-len(line):])
	return len(d.lines) < batchLines && len(d.text) < batchBytes || d.flush() == nil
}

// flush decodes the lines that are waiting, and returns the error of the first bad one.
func (d *decoder) flush() error {
	first, count := len(d.run.Entries), len(d.lines)
	if count == 0 || d.err != nil {
		return d.err
	}
	d.entries = slices.Grow(d.entries[:0], count)[:count]
	parts := min(runtime.GOMAXPROCS(0), count)
	hashes, errs := make([]leaves, parts), make([]error, parts)
	var decoding sync.WaitGroup
	for part := range parts {
		from, to := count*part/parts, count*(part+1)/parts
		decoding.Go(func() { hashes[part], errs[part] = decodeLines(d.lines[from:to], first+from, d.entries[from:to]) })
	}
	decoding.Wait()
	if d.err = cmp.Or(errs...); d.err != nil {
		return d.err
	}
	if first == 0 {
		d.policy = policyDigest(d.lines[0])
	}
	for _, part := range hashes {
		d.hashes = append(d.hashes, part...)
	}
	for _, e := range d.entries {
		d.run.Add(e)
	}
	d.lines, d.text = d.lines[:0], d.text[:0]
	return nil
}

func decodeLines(lines [][]byte, first int, into []record.Entry) (leaves, error) {
	hashes := make(leaves, 0, len(lines)*sha256.Size)
	for i, line := range lines {
		if err := decodeEntry(line, int64(first+i), &into[i]); err != nil {
			return nil, err
		}
		hashes = hashes.with(line)
	}
	return hashes, nil
}

func decodeEntry(line []byte, seq int64, e *record.Entry) error {
	*e = record.Entry{}
	err := jsonv2.Unmarshal(line, e, asEncodingJSON)
	switch {
	case err != nil:
	case e.Seq != seq:
		err = fmt.Errorf("found entry %d in its place", e.Seq)
	case (e.Header != nil) != (seq == 0):
		err = errors.New("a ledger has one header, and it comes first")
	case seq == 0 && (e.Header.Format < 1 || e.Header.Format > record.Format):
		err = fmt.Errorf("format %d is unknown to this version of Certus, which reads up to %d", e.Header.Format, record.Format)
	default:
		return nil
	}
	return fmt.Errorf("%s: entry %d: %w", entriesFile, seq, err)
}
