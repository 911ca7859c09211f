package store

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// mongoConn sends commands as OP_MSG. The driver would do that too, but it would add
// megabytes to the agent, and monitors that poll through every snapshot.
type mongoConn struct {
	port int
	conn net.Conn
}

const (
	opMsg = 2013
	// opMsgPrefix counts the header, the flags and the kind of the only section.
	opMsgPrefix   = 16 + 4 + 1
	maxMongoReply = 48 << 20
)

// mongoError is the server's answer to a command that it did not carry out.
type mongoError struct {
	Code    int    `bson:"code"`
	Message string `bson:"errmsg"`
}

func (e mongoError) Error() string { return e.Message }

type mongoReply struct {
	OK          float64      `bson:"ok"`
	Failure     mongoError   `bson:",inline"`
	WriteErrors []mongoError `bson:"writeErrors"`
	Cursor      *struct {
		ID        int64      `bson:"id"`
		Namespace string     `bson:"ns"`
		First     []bson.Raw `bson:"firstBatch"`
		Next      []bson.Raw `bson:"nextBatch"`
	} `bson:"cursor"`
}

func (c *mongoConn) close() {
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
	}
}

func (c *mongoConn) exchange(ctx context.Context, command []byte) (answer bson.Raw, err error) {
	if c.conn == nil {
		if c.conn, err = net.Dial("tcp", fmt.Sprint("127.0.0.1:", c.port)); err != nil {
			return nil, err
		}
	}
	conn := c.conn
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	prefix := make([]byte, opMsgPrefix)
	binary.LittleEndian.PutUint32(prefix, uint32(opMsgPrefix+len(command)))
	binary.LittleEndian.PutUint32(prefix[12:], opMsg)
	if _, err := conn.Write(slices.Concat(prefix, command)); err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(conn, prefix); err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint32(prefix)
	if size < opMsgPrefix || size > maxMongoReply {
		return nil, errors.New("the reply is not MongoDB's")
	}
	answer = make(bson.Raw, size-opMsgPrefix)
	_, err = io.ReadFull(conn, answer)
	return answer, err
}

// do runs a command in a database, unless the command names its own.
func (c *mongoConn) do(ctx context.Context, database string, command bson.D) (answer bson.Raw, reply mongoReply, err error) {
	if !slices.ContainsFunc(command, func(e bson.E) bool { return e.Key == "$db" }) {
		command = append(command, bson.E{Key: "$db", Value: database})
	}
	encoded, err := bson.Marshal(command)
	if err != nil {
		return nil, reply, err
	}
	if answer, err = c.exchange(ctx, encoded); err == nil {
		err = bson.Unmarshal(answer, &reply)
	}
	switch {
	case err != nil:
		c.close()
	case reply.OK != 1:
		err = reply.Failure
	case len(reply.WriteErrors) > 0:
		err = reply.WriteErrors[0]
	}
	return answer, reply, err
}

// each visits every document of a command's cursor, or the answer itself if it has none.
func (c *mongoConn) each(ctx context.Context, database string, command bson.D, visit func(bson.Raw) error) error {
	for {
		answer, reply, err := c.do(ctx, database, command)
		if err != nil {
			return err
		}
		cursor := reply.Cursor
		if cursor == nil {
			return visit(withoutBookkeeping(answer))
		}
		var collection string
		database, collection, _ = strings.Cut(cursor.Namespace, ".")
		for _, document := range slices.Concat(cursor.First, cursor.Next) {
			if err := visit(document); err != nil {
				_, _, _ = c.do(ctx, database, bson.D{{Key: "killCursors", Value: collection}, {Key: "cursors", Value: bson.A{cursor.ID}}})
				return err
			}
		}
		if cursor.ID == 0 {
			return nil
		}
		command = bson.D{{Key: "getMore", Value: cursor.ID}, {Key: "collection", Value: collection}}
	}
}

// withoutBookkeeping drops the replica set's clocks, which differ between any two twins.
func withoutBookkeeping(answer bson.Raw) bson.Raw {
	var kept bson.D
	elements, _ := answer.Elements() // It has been decoded once.
	for _, e := range elements {
		if !slices.Contains([]string{"ok", "$clusterTime", "operationTime", "opTime", "electionId"}, e.Key()) {
			kept = append(kept, bson.E{Key: e.Key(), Value: e.Value()})
		}
	}
	encoded, _ := bson.Marshal(append(bson.D{}, kept...))
	return encoded
}
