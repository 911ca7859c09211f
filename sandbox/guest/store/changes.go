package store

import (
	"encoding/json"
	"strings"
)

// table is every row of one table, each a JSON object.
type table struct {
	key  []string // the primary key's columns, if it has one
	rows []string
}

type tableChanges struct {
	Inserted []json.RawMessage `json:"inserted"`
	Updated  []update          `json:"updated"`
	Deleted  []json.RawMessage `json:"deleted"`
}

type update struct {
	Before json.RawMessage `json:"before"`
	After  json.RawMessage `json:"after"`
}

// compare lists the changes of every table on either side.
func compare(before, after map[string]table) map[string]tableChanges {
	changes := map[string]tableChanges{}
	for name, t := range after {
		changes[name] = compareTable(before[name], t)
	}
	for name, t := range before {
		if _, kept := after[name]; !kept {
			changes[name] = compareTable(t, table{})
		}
	}
	return changes
}

func compareTable(before, after table) tableChanges {
	c := tableChanges{Inserted: []json.RawMessage{}, Updated: []update{}, Deleted: []json.RawMessage{}}
	gone, come := without(before.rows, after.rows), without(after.rows, before.rows)
	byKey := map[string]int{}
	for i, r := range gone {
		byKey[identity(r, after.key)] = i
	}
	for _, r := range come {
		key := identity(r, after.key)
		if i, ok := byKey[key]; ok {
			c.Updated = append(c.Updated, update{json.RawMessage(gone[i]), json.RawMessage(r)})
			gone[i] = ""
			delete(byKey, key)
		} else {
			c.Inserted = append(c.Inserted, json.RawMessage(r))
		}
	}
	for _, r := range gone {
		if r != "" {
			c.Deleted = append(c.Deleted, json.RawMessage(r))
		}
	}
	return c
}

// without is rows less others, counting duplicates.
func without(rows, others []string) []string {
	count := make(map[string]int, len(others))
	for _, r := range others {
		count[r]++
	}
	var rest []string
	for _, r := range rows {
		if count[r]--; count[r] < 0 {
			rest = append(rest, r)
		}
	}
	return rest
}

// identity is a row's primary key, or the whole row where there is none.
func identity(encoded string, key []string) string {
	var r row
	if len(key) == 0 || json.Unmarshal([]byte(encoded), &r) != nil {
		return encoded
	}
	parts := make([]string, len(key))
	for i, column := range key {
		parts[i] = string(r[column])
	}
	return strings.Join(parts, ",")
}

func encodeRows[R any](rows []R) []string {
	encoded := make([]string, len(rows))
	for i, r := range rows {
		data, _ := json.Marshal(r)
		encoded[i] = string(data)
	}
	return encoded
}
