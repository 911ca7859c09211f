package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"certus/sandbox/wire"
)

// mongo shows collections as tables, and documents as rows in relaxed Extended
// JSON, which tells an ObjectId or a date from the text that spells it.
type mongo struct {
	mongoConn
	database string
}

// maxDocumentBytes bounds the documents of one reading, since each may have 16 MiB.
const maxDocumentBytes = 32 << 20

var errDocumentsTooLarge = fmt.Errorf("the documents take more than %d MiB", maxDocumentBytes>>20)

// mongoTroubles are the server's own, not the command's: internal errors, locks,
// lost cursors, shutdown, elections, memory and disk.
var mongoTroubles = []int{1, 24, 43, 91, 112, 146, 175, 189, 237, 365, 10107, 11600, 11601, 11602, 13435, 13436, 14031}

// wake has nothing to reseed: each connection seeds itself.
func (m *mongo) wake(ctx context.Context) error {
	answer, _, err := m.do(ctx, "admin", bson.D{{Key: "isMaster", Value: 1}})
	if err != nil {
		return err
	}
	if primary, _ := answer.Lookup("ismaster").BooleanOK(); !primary {
		return errors.New("the server takes no writes yet")
	}
	return nil
}

func (*mongo) ping() string { return `{"ping": 1}` }

func (m *mongo) query(ctx context.Context, query string, args []json.RawMessage) (wire.StoreReply, error) {
	command, err := mongoCommand(query, args)
	if err != nil {
		return wire.StoreReply{Refusal: err.Error()}, nil
	}
	rows, err := m.read(ctx, m.database, command, &tally{})
	if refusal, ok := errors.AsType[mongoError](err); ok && !slices.Contains(mongoTroubles, refusal.Code) {
		return wire.StoreReply{Refusal: refusal.Message}, nil
	}
	return wire.StoreReply{JSON: json.RawMessage("[" + strings.Join(rows, ",") + "]")}, err
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// mongoCommand reads a command, with an argument in place of each string "$1", "$2" and so on.
func mongoCommand(query string, args []json.RawMessage) (command bson.D, err error) {
	filled := map[string]string{}
	for i, arg := range args {
		var wrapped bson.D
		if err := bson.UnmarshalExtJSON(fmt.Appendf(nil, `{"arg": %s}`, arg), false, &wrapped); err != nil {
			return nil, fmt.Errorf("argument %d is not Extended JSON: %w", i+1, err)
		}
		// An argument may come from the code under test, which must not widen the query that checks it.
		if hasOperator(wrapped) {
			return nil, fmt.Errorf("argument %d holds an operator or a pattern: write that in the query", i+1)
		}
		filled[`"$`+strconv.Itoa(i+1)+`"`] = string(arg)
	}
	query = jsonString.ReplaceAllStringFunc(query, func(literal string) string {
		if arg, ok := filled[literal]; ok {
			return arg
		}
		return literal
	})
	if err := bson.UnmarshalExtJSON([]byte(query), false, &command); err != nil {
		return nil, fmt.Errorf("the command is not Extended JSON: %w", err)
	}
	return command, nil
}

func hasOperator(value any) bool {
	switch value := value.(type) {
	case bson.D:
		return slices.ContainsFunc(value, func(e bson.E) bool { return strings.HasPrefix(e.Key, "$") || hasOperator(e.Value) })
	case bson.A:
		return slices.ContainsFunc(value, hasOperator)
	case bson.Regex, bson.JavaScript, bson.CodeWithScope:
		return true
	default:
		return false
	}
}

// tally counts what one reading has taken.
type tally struct{ rows, bytes int }

func (m *mongo) read(ctx context.Context, database string, command bson.D, taken *tally) (rows []string, err error) {
	err = m.each(ctx, database, command, func(document bson.Raw) error {
		encoded, err := bson.MarshalExtJSON(document, false, false)
		if taken.rows++; taken.rows > maxRows {
			return errTooManyRows
		}
		if taken.bytes += len(encoded); taken.bytes > maxDocumentBytes {
			return errDocumentsTooLarge
		}
		rows = append(rows, string(encoded))
		return err
	})
	return rows, err
}

// tables reads every database but the server's own, since applications often name theirs in code.
func (m *mongo) tables(ctx context.Context) (map[string]table, error) {
	answer, _, err := m.do(ctx, "admin", bson.D{{Key: "listDatabases", Value: 1}, {Key: "nameOnly", Value: true}})
	var listed struct{ Databases []struct{ Name string } }
	if err == nil {
		err = bson.Unmarshal(answer, &listed)
	}
	if err != nil {
		return nil, err
	}
	tables, taken := map[string]table{}, &tally{}
	for _, database := range listed.Databases {
		if slices.Contains([]string{"admin", "config", "local"}, database.Name) {
			continue
		}
		collections, err := m.collections(ctx, database.Name)
		if err != nil {
			return nil, err
		}
		for _, name := range collections {
			rows, err := m.read(ctx, database.Name, bson.D{{Key: "find", Value: name}, {Key: "batchSize", Value: maxRows + 1}}, taken)
			if err != nil {
				return nil, err
			}
			// A name with a dot always starts with its database, so no two collections share one.
			if database.Name != m.database || strings.Contains(name, ".") {
				name = database.Name + "." + name
			}
			tables[name] = table{key: []string{"_id"}, rows: rows}
		}
	}
	return tables, nil
}

func (m *mongo) collections(ctx context.Context, database string) (names []string, err error) {
	err = m.each(ctx, database, bson.D{{Key: "listCollections", Value: 1}, {Key: "nameOnly", Value: true}}, func(document bson.Raw) error {
		var c struct{ Name, Type string }
		err := bson.Unmarshal(document, &c)
		if c.Type != "view" && !strings.HasPrefix(c.Name, "system.") {
			names = append(names, c.Name)
		}
		return err
	})
	return names, err
}
