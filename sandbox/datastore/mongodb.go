package datastore

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"certus/config"
	"certus/sandbox/wire"
)

// mongoPath finds a server that setup has installed.
const mongoPath = "PATH=" + wire.Home + "/.local/bin:$PATH\n"

// mongoServe makes a replica set of one, since transactions and change streams need a set.
func (s Instance) mongoServe() string {
	return mongoPath + fmt.Sprintf(`exec mongod --dbpath "$PWD" --port %d --bind_ip 127.0.0.1 --nounixsocket --quiet --replSet rs0 --oplogSize 64 `+
		`--wiredTigerCacheSizeGB 0.25 --setParameter diagnosticDataCollectionEnabled=false`, s.Port)
}

func (s Instance) query(format string, args ...any) wire.StoreCall {
	return wire.StoreCall{Op: wire.StoreQuery, Store: s.Address(), Query: fmt.Sprintf(format, args...)}
}

// Open lists the agent's calls that follow Create. Once they succeed, the datastore answers.
func (s Instance) Open() []wire.StoreCall {
	wake := wire.StoreCall{Op: wire.StoreWake, Store: s.Address()}
	if s.Kind != config.MongoDB {
		return []wire.StoreCall{wake}
	}
	// The server asks for no password, but checks one that is given, in either database.
	const createUser = `{"createUser": %q, "pwd": %q, "roles": [{"role": "root", "db": "admin"}], "$db": %q}`
	return []wire.StoreCall{
		s.query(`{"replSetInitiate": {"_id": "rs0", "members": [{"_id": 0, "host": "127.0.0.1:%d"}]}, "$db": "admin"}`, s.Port),
		wake,
		s.query(createUser, wire.StoreUser, wire.StorePassword, "admin"),
		s.query(createUser, wire.StoreUser, wire.StorePassword, database),
	}
}

// maxInsertBytes keeps a command well within what the server and the agent take.
const maxInsertBytes = 256 << 10

// LoadDocuments lists the agent's calls that load a MongoDB seed, for which the guest has no client.
func (s Instance) LoadDocuments(seed []byte) (calls []wire.StoreCall, err error) {
	collections, err := config.ParseDocuments(seed)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(collections)) {
		in, collection, dotted := strings.Cut(name, ".")
		if !dotted {
			in, collection = database, name
		}
		quotedIn, _ := json.Marshal(in)
		quoted, _ := json.Marshal(collection)
		calls = append(calls, s.query(`{"create": %s, "$db": %s}`, quoted, quotedIn))
		for rest := collections[name]; len(rest) > 0; {
			var batch []string
			for size := 0; len(rest) > 0 && size < maxInsertBytes; rest = rest[1:] {
				batch, size = append(batch, string(rest[0])), size+len(rest[0])+len(",")
			}
			calls = append(calls, s.query(`{"insert": %s, "documents": [%s], "$db": %s}`, quoted, strings.Join(batch, ","), quotedIn))
		}
	}
	return calls, nil
}
