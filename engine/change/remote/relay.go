package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	refsPath = "/info/refs?service=git-upload-pack"
	packPath = "/git-upload-pack"

	keyHeader       = "Certus-Relay"
	maxRequestBytes = 16 << 20
)

// relay stands between git and one repository, so that git sees no hostile address
// and no credential, and its requests obey the route. It passes on only the two
// requests of a fetch, and only for the holder of its key.
type relay struct {
	url, key string
	server   *http.Server

	mu    sync.Mutex
	route route
	// base is the repository's address, after any redirect.
	base string
	err  error
}

func (r route) startRelay(ctx context.Context) (*relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	rl := &relay{url: "http://" + listener.Addr().String(), key: rand.Text(), route: r, base: r.address.String()}
	rl.server = &http.Server{Handler: rl, ReadHeaderTimeout: time.Minute, BaseContext: func(net.Listener) context.Context { return ctx }}
	go func() { _ = rl.server.Serve(listener) }() // until close
	return rl, nil
}

func (rl *relay) close() { _ = rl.server.Close() }

// header is what git must send with each request.
func (rl *relay) header() string { return keyHeader + ": " + rl.key }

// failure is the first thing that went wrong beyond the relay.
func (rl *relay) failure() error {
	rl.mu.Lock()
	defer rl.mu.Unlock()
	return rl.err
}

func (rl *relay) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	asked := r.Method + " " + r.RequestURI
	isFetch := asked == "GET "+refsPath || asked == "POST "+packPath
	if !isFetch || subtle.ConstantTimeCompare([]byte(r.Header.Get(keyHeader)), []byte(rl.key)) != 1 {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	rl.mu.Lock()
	defer rl.mu.Unlock()
	// A git that hangs up has its own reason.
	if err := rl.forward(w, r); err != nil && r.Context().Err() == nil {
		rl.err = cmp.Or(rl.err, err)
		panic(http.ErrAbortHandler)
	}
}

func (rl *relay) forward(w http.ResponseWriter, r *http.Request) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err != nil {
		return err
	}
	header := http.Header{}
	for _, name := range protocolHeaders {
		if value := r.Header.Get(name); value != "" {
			header.Set(name, value)
		}
	}
	rl.route.authorize(header)
	response, err := rl.route.ask(r.Context(), r.Method, rl.base+r.RequestURI, header, bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	kind := response.Header.Get("Content-Type")
	base, isRepository := strings.CutSuffix(response.Request.URL.String(), r.RequestURI)
	if !isRepository || !strings.HasPrefix(kind, "application/x-git-upload-pack-") {
		return errors.New("it does not answer as a git repository")
	}
	if base != rl.base {
		rl.base, rl.route.lent = base, false
	}
	w.Header().Set("Content-Type", kind)
	_, err = io.Copy(w, response.Body)
	return err
}
