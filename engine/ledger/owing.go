package ledger

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// debtFreeFile remembers the runs that neither incur debt nor pay it. It is only a
// cache: without it they are read again.
const debtFreeFile = "debt-free.json"

// Owing returns the runs whose latest verdict incurs debt or pays it, newest first.
// It reads any other run once, and again only if that gets a further verdict.
func (f *Folder) Owing() ([]Summary, error) {
	ids, err := f.ids()
	if err != nil {
		return nil, err
	}
	// These give each run's number of verdicts.
	known, debtFree := map[string]int{}, map[string]int{}
	cache := filepath.Join(filepath.Dir(f.runs), debtFreeFile)
	if data, err := os.ReadFile(cache); err == nil && json.Unmarshal(data, &known) != nil {
		clear(known)
	}
	var owing []Summary
	for _, id := range ids {
		if n := known[id]; n > 0 {
			if _, err := os.Stat(filepath.Join(f.runs, id, sealFile(n+1))); errors.Is(err, fs.ErrNotExist) {
				debtFree[id] = n
				continue
			}
		}
		switch run := f.summarize(id); {
		case run.Verdict == nil:
		case len(run.Verdict.Debt)+len(run.Verdict.Paid) > 0:
			owing = append(owing, run)
		default:
			debtFree[id] = run.verdicts
		}
	}
	if !maps.Equal(known, debtFree) {
		// A folder that cannot be written to is only slower.
		_ = ReplaceFile(cache, func(w io.Writer) error { return json.NewEncoder(w).Encode(debtFree) })
	}
	slices.SortFunc(owing, newestFirst)
	return owing, nil
}
