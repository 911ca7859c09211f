package store

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// Fault is a try at a run that a worker's host may have spoiled.
type Fault struct {
	Worker  string `json:"worker"`
	Message string `json:"message"`
}

// proversSetting says, for each worker that takes runs, until when it counts as there.
const proversSetting = "provers"

func (tx *Tx) provers() map[string]time.Time {
	provers, now := map[string]time.Time{}, tx.Now()
	for worker, until := range Setting[map[string]time.Time](tx, proversSetting) {
		if until.After(now) {
			provers[worker] = until
		}
	}
	return provers
}

// Offer says that the worker takes runs, for the length of a lease.
func (tx *Tx) Offer(worker string, lease time.Duration) {
	provers := tx.provers()
	provers[worker] = tx.Now().Add(lease)
	tx.PutSetting(proversSetting, provers)
}

// leftToOthers lists the queued runs that this worker has failed, and another that is there has not.
func (tx *Tx) leftToOthers(worker string) (ids []string) {
	provers := sync.OnceValue(func() []string { return slices.Collect(maps.Keys(tx.provers())) })
	for _, run := range decoded[Run](tx, `SELECT data FROM runs WHERE state = 'queued' AND data LIKE '%"faults":%'`) {
		untried := func(name string) bool {
			return !slices.ContainsFunc(run.Faults, func(f Fault) bool { return f.Worker == name })
		}
		if !untried(worker) && slices.ContainsFunc(provers(), untried) {
			ids = append(ids, run.ID)
		}
	}
	return ids
}
