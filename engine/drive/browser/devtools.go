package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"

	"github.com/chromedp/cdproto/cdp"
	"github.com/coder/websocket"
)

// Limits on what is read from Chromium.
const (
	maxMessageBytes = 16 << 20
	maxVersionBytes = 64 << 10
)

// Dial connects to Port inside the guest.
type Dial func(context.Context) (net.Conn, error)

// devtools speaks the DevTools protocol with chromedp's commands, but not through
// its event loop: that one trusts its peer, queues events without bound and
// follows their pointers on goroutines of its own.
type devtools struct {
	socket *websocket.Conn
	// life ends when the connection does, with the reason as its cause.
	life context.Context
	end  context.CancelCauseFunc

	mu        sync.Mutex
	lastID    int64
	waiting   map[int64]chan message
	listeners map[string]func(method string, params json.RawMessage)
}

type message struct {
	ID      int64           `json:"id,omitempty"`
	Session string          `json:"sessionId,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *refusal        `json:"error,omitempty"`
}

// refusal is Chromium's answer to a command that it would not carry out.
type refusal struct {
	Message string `json:"message"`
}

func (r *refusal) Error() string { return fmt.Sprintf("the browser answered %.200q", r.Message) }

// connect reaches nothing but dial, whatever address the guest gives.
func connect(ctx context.Context, dial Dial) (*devtools, error) {
	client := &http.Client{Transport: &http.Transport{
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
		DisableKeepAlives: true, MaxResponseHeaderBytes: maxVersionBytes,
	}}
	path, err := socketPath(ctx, client)
	if err != nil {
		return nil, err
	}
	//nolint:bodyclose // the socket owns the body
	socket, _, err := websocket.Dial(ctx, "ws://127.0.0.1"+path, &websocket.DialOptions{HTTPClient: client})
	if err != nil {
		return nil, err
	}
	socket.SetReadLimit(maxMessageBytes)
	d := &devtools{socket: socket, waiting: map[int64]chan message{}, listeners: map[string]func(string, json.RawMessage){}}
	d.life, d.end = context.WithCancelCause(context.WithoutCancel(ctx))
	go d.read()
	return d, nil
}

func socketPath(ctx context.Context, client *http.Client) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://127.0.0.1/json/version", nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	defer response.Body.Close()
	var version struct{ WebSocketDebuggerURL string }
	if err := json.NewDecoder(io.LimitReader(response.Body, maxVersionBytes)).Decode(&version); err != nil {
		return "", fmt.Errorf("what listens on its port is not Chromium: %w", err)
	}
	address, err := url.Parse(version.WebSocketDebuggerURL)
	if err != nil || address.Host == "" {
		return "", errors.New("what listens on its port is not Chromium")
	}
	return address.EscapedPath(), nil
}

func (d *devtools) read() {
	defer d.socket.CloseNow() //nolint:errcheck // it has already failed
	for {
		var m message
		_, data, err := d.socket.Read(d.life)
		if err == nil {
			err = json.Unmarshal(data, &m)
		}
		if err != nil {
			d.end(fmt.Errorf("the connection to the browser was lost: %w", err))
			return
		}
		d.mu.Lock()
		reply, listener := d.waiting[m.ID], d.listeners[m.Session]
		delete(d.waiting, m.ID)
		d.mu.Unlock()
		if reply != nil {
			reply <- m
		} else if listener != nil && m.Method != "" {
			listener(m.Method, m.Params)
		}
	}
}

func (d *devtools) close() { d.end(errors.New("the browser was closed")) }

// listen has a session's events handled, in order, on the reading goroutine.
func (d *devtools) listen(session string, listener func(method string, params json.RawMessage)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.listeners[session] = listener
}

// attachment is one page of a connection, or with no ID the browser itself.
type attachment struct {
	*devtools
	id string
}

// send does a command whose result is of no interest.
func send[P, R any](ctx context.Context, s attachment, command cdp.Command[P, R], params P) error {
	_, err := call(ctx, s, command, params)
	return err
}

func call[P, R any](ctx context.Context, s attachment, command cdp.Command[P, R], params P) (result R, err error) {
	m, reply := message{Session: s.id, Method: command.Method}, make(chan message, 1)
	if m.Params, err = json.Marshal(params); err != nil {
		return result, err
	}
	s.mu.Lock()
	s.lastID++
	m.ID, s.waiting[s.lastID] = s.lastID, reply
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.waiting, m.ID)
	}()

	data, _ := json.Marshal(m) // its one free field was just encoded
	if ctx.Err() != nil {
		return result, context.Cause(ctx)
	}
	if err := s.socket.Write(ctx, websocket.MessageText, data); err != nil {
		s.end(fmt.Errorf("the connection to the browser was lost: %w", err))
	}
	select {
	case <-ctx.Done():
		return result, context.Cause(ctx)
	case <-s.life.Done():
		return result, context.Cause(s.life)
	case answer := <-reply:
		if answer.Error != nil {
			return result, answer.Error
		}
		err = json.Unmarshal(answer.Result, &result)
		return result, err
	}
}
