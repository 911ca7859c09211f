package store

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"certus/sandbox/wire"
)

type redis struct {
	port int
	conn *respConn
	// consumers holds the queues that each client address has asked for.
	consumers sync.Map
}

// redisTroubles are the server's own, not the command's.
var redisTroubles = regexp.MustCompile(`^(OOM|BUSY|LOADING|MISCONF|ERR max number of clients)\b`)

type redisError string

func (e redisError) Error() string { return string(e) }

type respConn struct {
	net.Conn
	r *bufio.Reader
}

func dialRedis(port int) (*respConn, error) {
	conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return nil, err
	}
	return &respConn{conn, bufio.NewReader(conn)}, nil
}

func (c *respConn) do(words ...string) (any, error) {
	request := fmt.Appendf(nil, "*%d\r\n", len(words))
	for _, word := range words {
		request = fmt.Appendf(request, "$%d\r\n%s\r\n", len(word), word)
	}
	if _, err := c.Write(request); err != nil {
		return nil, err
	}
	return c.read()
}

// read gives a string, an int64, nil or a slice of those.
func (c *respConn) read() (any, error) {
	line, err := c.r.ReadString('\n')
	if err != nil {
		return nil, err
	}
	body := strings.TrimRight(line[1:], "\r\n")
	n, _ := strconv.ParseInt(body, 10, 64)
	switch {
	case line[0] == '+':
		return body, nil
	case line[0] == '-':
		return nil, redisError(body)
	case line[0] == ':':
		return n, nil
	case n < 0:
		return nil, nil
	case n > wire.MaxFrame:
		return nil, errors.New("the reply is too large")
	case line[0] == '$':
		data := make([]byte, n+2)
		_, err := io.ReadFull(c.r, data)
		return strings.ToValidUTF8(string(data[:n]), "\uFFFD"), err
	}
	items := make([]any, n)
	for i := range items {
		if items[i], err = c.read(); err != nil {
			return nil, errors.New(err.Error()) // The connection is out of step now.
		}
	}
	return items, nil
}

func (r *redis) do(ctx context.Context, words ...string) (reply any, err error) {
	if r.conn == nil {
		if r.conn, err = dialRedis(r.port); err != nil {
			return nil, err
		}
	}
	conn := r.conn
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	reply, err = conn.do(words...)
	if _, refused := errors.AsType[redisError](err); err != nil && !refused {
		r.close()
	}
	return reply, err
}

func (*redis) ping() string { return "ping" }

func (r *redis) close() {
	if r.conn != nil {
		r.conn.Close()
		r.conn = nil
	}
}

// wake moves Redis's generators, which cannot be reseeded, a random way along.
func (r *redis) wake(ctx context.Context) error {
	var n [2]byte
	rand.Read(n[:])
	_, err := r.do(ctx, "eval", `for _, member in ipairs{'1', 'a'} do
		redis.call('sadd', KEYS[1], member, 2)
		redis.call('srandmember', KEYS[1], -tonumber(table.remove(ARGV)))
	end
	return redis.call('del', KEYS[1])`, "1", "certus:wake", fmt.Sprint(2+4*int(n[0])), fmt.Sprint(2+4*int(n[1])))
	return err
}

func (r *redis) query(ctx context.Context, query string, args []json.RawMessage) (wire.StoreReply, error) {
	words := strings.Fields(query)
	for _, arg := range args {
		words = append(words, string(text(arg)))
	}
	reply, err := r.do(ctx, words...)
	if refusal, ok := errors.AsType[redisError](err); ok && !redisTroubles.MatchString(string(refusal)) {
		return wire.StoreReply{Refusal: string(refusal)}, nil
	}
	if err != nil {
		return wire.StoreReply{}, err
	}
	items, ok := reply.([]any)
	if !ok && reply != nil {
		items = []any{reply}
	}
	rows := make([]row, len(items))
	for i, item := range items {
		value, _ := json.Marshal(item)
		rows[i] = row{"value": value}
	}
	return rowsReply([]string{"value"}, rows)
}

const redisDump = `local rows = {}
local keys = redis.call('keys', '*')
if #keys > tonumber(ARGV[1]) then return false end
table.sort(keys)
local read = {string = {'get'}, list = {'lrange', 0, -1}, set = {'smembers'}, hash = {'hgetall'},
	zset = {'zrange', 0, -1, 'withscores'}, stream = {'xrange', '-', '+'}}
for _, key in ipairs(keys) do
	local kind = redis.call('type', key).ok
	local how = read[kind] or {'type'}
	local value = redis.call(how[1], key, unpack(how, 2))
	if kind == 'set' then table.sort(value) end
	rows[#rows + 1] = {key, kind, value}
end
return rows`

// tables shows database 0 as one table, keys.
func (r *redis) tables(ctx context.Context) (map[string]table, error) {
	reply, err := r.do(ctx, "eval", redisDump, "0", fmt.Sprint(maxRows))
	if err != nil {
		return nil, err
	}
	dump, ok := reply.([]any)
	if !ok {
		return nil, errTooManyRows
	}
	type key struct {
		Key   any `json:"key"`
		Type  any `json:"type"`
		Value any `json:"value"`
	}
	var keys []key
	for _, item := range dump {
		if fields, ok := item.([]any); ok && len(fields) == 3 {
			keys = append(keys, key{fields[0], fields[1], fields[2]})
		}
	}
	return map[string]table{"keys": {key: []string{"key"}, rows: encodeRows(keys)}}, nil
}

var consuming = regexp.MustCompile(`(?i)^\S+ \[\d+ (\S+)\] "(?:b?[lr]m?pop|b?rpoplpush|b?lmove|b?zm?pop\w*|xread\w*|p?subscribe)"( .*)`)

// watch follows the server's commands, since Redis never says afterwards which
// key a blocked client is waiting for.
func (r *redis) watch(context.Context) error {
	monitor, err := dialRedis(r.port)
	if err != nil {
		return err
	}
	if _, err := monitor.do("monitor"); err != nil {
		return err
	}
	go func() {
		for line, err := monitor.read(); err == nil; line, err = monitor.read() {
			if m := consuming.FindStringSubmatch(fmt.Sprint(line)); m != nil {
				r.consumers.Store([2]string{m[1], m[2]}, true)
			}
		}
	}()
	return nil
}

// consumed reports whether a client that asked for the queue is still connected.
func (r *redis) consumed(ctx context.Context, queue string) (found bool, err error) {
	clients, err := r.do(ctx, "client", "list")
	for entry := range r.consumers.Range {
		asked := entry.([2]string)
		found = found || strings.Contains(asked[1], " "+strconv.Quote(queue)) && strings.Contains(fmt.Sprint(clients), " addr="+asked[0]+" ")
	}
	return found, err
}
