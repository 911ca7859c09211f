package store

import (
	"crypto/rand"
	"time"
)

// Setting returns the named value, and the zero value if it was never put.
func Setting[T any](tx *Tx, name string) (value T) {
	return firstOr(decoded[T](tx, "SELECT data FROM settings WHERE name = $1", name), value)
}

// PutSetting saves a value that all hosts share.
func (tx *Tx) PutSetting(name string, value any) { tx.put("settings", "name", value, name) }

// Elapsed reports whether the chore was last begun, on any host, at least the
// interval ago, and if so notes that it begins now.
func (tx *Tx) Elapsed(chore string, interval time.Duration) bool {
	name, now := "chore:"+chore, tx.Now()
	if now.Sub(Setting[time.Time](tx, name)) < interval {
		return false
	}
	tx.PutSetting(name, now)
	return true
}

// Incident is trouble that an operator should look at.
type Incident struct {
	At      time.Time `json:"at"`
	Kind    string    `json:"kind"`
	Host    string    `json:"host"`
	Run     string    `json:"run,omitempty"`
	Message string    `json:"message"`
}

// AddIncident records an incident as happening now.
func (tx *Tx) AddIncident(incident Incident) {
	incident.At = tx.Now()
	tx.put("incidents", "id happened_at", incident, rand.Text(), incident.At)
}

// Incidents returns the newest, first.
func (tx *Tx) Incidents(limit int) []Incident {
	return decoded[Incident](tx, "SELECT data FROM incidents ORDER BY happened_at DESC LIMIT $1", limit)
}

// Backlog counts the work that is not done.
type Backlog struct {
	Deliveries int `json:"deliveries"`
	Queued     int `json:"queued"`
	Running    int `json:"running"`
	Checks     int `json:"checks"`
}

// Backlog returns the counts, over all hosts.
func (tx *Tx) Backlog() (b Backlog) {
	tx.fail(tx.sql.QueryRowContext(tx.ctx, `SELECT
		(SELECT count(*) FROM deliveries WHERE state = 'pending'), (SELECT count(*) FROM runs WHERE state = 'queued'),
		(SELECT count(*) FROM runs WHERE state = 'running'), (SELECT count(*) FROM checks WHERE state = 'pending')`).
		Scan(&b.Deliveries, &b.Queued, &b.Running, &b.Checks))
	return b
}

// Forget drops finished deliveries, sent checks of runs that speak for no open
// pull request, and incidents, from before the time.
func (tx *Tx) Forget(before time.Time) {
	tx.exec("DELETE FROM deliveries WHERE state = 'done' AND received_at < $1", before)
	tx.exec("DELETE FROM checks WHERE state = 'done' AND queued_at < $1 AND run NOT IN (SELECT run FROM pulls WHERE phase = 'open')", before)
	tx.exec("DELETE FROM incidents WHERE happened_at < $1", before)
}
