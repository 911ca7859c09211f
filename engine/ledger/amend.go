package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"certus/engine/record"
	"certus/engine/verdict"
)

// Amend judges a sealed run again with more rulings, on top of those already in
// effect, and signs the new verdict beside the old ones. If none of them changes
// anything, it signs nothing and returns the latest verdict.
func (f *Folder) Amend(id string, rulings []record.Ruling) (record.Verdict, error) {
	dir, err := f.Dir(id)
	if err != nil {
		return record.Verdict{}, err
	}
	for {
		stored, err := f.loadTrusted(id)
		if err != nil {
			return record.Verdict{}, err
		}
		last := stored.Seals[len(stored.Seals)-1]
		old := last.Predicate.Verdict
		all := slices.Clone(old.Rulings)
		for _, r := range rulings {
			if r.At = r.At.UTC(); !slices.ContainsFunc(all, r.Equal) {
				all = append(all, r)
			}
		}
		slices.SortStableFunc(all, func(a, b record.Ruling) int { return a.At.Compare(b.At) })
		v := last.Predicate.Stamp(verdict.Judge(stored.Run, all))
		if slices.EqualFunc(v.Rulings, old.Rulings, record.Ruling.Equal) {
			return old, nil
		}
		err = f.Keys.sign(dir, Predicate{Binding: last.Predicate.Binding, Sequence: len(stored.Seals) + 1, Previous: last.digest, Verdict: v})
		if errors.Is(err, fs.ErrExist) {
			continue // another reviewer's ruling landed first
		} else if err != nil {
			return record.Verdict{}, fmt.Errorf("amend run %s: %w", id, err)
		}
		return v, nil
	}
}

// loadTrusted refuses a stranger's run, which amending would put under this folder's key.
func (f *Folder) loadTrusted(id string) (*Stored, error) {
	stored, err := f.Load(id)
	if err != nil {
		return nil, err
	}
	if err := stored.Sealed(); err != nil {
		return nil, err
	}
	trusted, err := f.Keys.Trusted()
	if err != nil {
		return nil, err
	}
	if seal := stored.Untrusted(trusted); seal != nil {
		return nil, fmt.Errorf("run %s: %s is signed by the key %s, which %s does not hold", id, seal.File(), seal.Key.ID(), f.Keys.dir)
	}
	return stored, nil
}
