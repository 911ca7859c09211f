package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// MaxSeedDocuments bounds a MongoDB seed file.
const MaxSeedDocuments = 16 << 20

// ParseDocuments reads a MongoDB seed: the documents of each collection, in Extended JSON.
func ParseDocuments(data []byte) (collections map[string][]json.RawMessage, err error) {
	if len(data) >= MaxSeedDocuments {
		return nil, fmt.Errorf("the file has %d MiB or more; load it with seed.run", MaxSeedDocuments>>20)
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	const expected = `expected JSON such as {"orders": [{"total": 5}]}; a script needs seed.run`
	err = json.Unmarshal(data, &collections)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d: %w: %s", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err, expected)
	}
	if err != nil {
		return nil, errors.New(expected)
	}
	return collections, nil
}

// isCommand reports whether a query has the form that MongoDB takes.
func isCommand(query string) bool {
	var command map[string]json.RawMessage
	return json.Unmarshal([]byte(query), &command) == nil && len(command) > 0
}
