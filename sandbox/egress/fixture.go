package egress

import (
	"io"
	"net/http"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"certus/config"
)

// MaxCallBody bounds what is kept of a request to a fixture.
const MaxCallBody = 1 << 20

// Call is a request that a fixture answered.
type Call struct {
	Fixture       string
	Matched       bool
	Method, URL   string
	Header        http.Header
	Body          []byte
	Truncated     bool
	Status        int
	ReplyHeader   http.Header
	ReplyContents []byte
}

// answer serves a fixture's routes. It reports each call before replying, so
// that a step's calls are known by the time the step ends.
func answer(name string, fixture config.Fixture, onCall func(Call)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme := "http://"
		if r.TLS != nil {
			scheme = "https://"
		}
		body, err := io.ReadAll(io.LimitReader(r.Body, MaxCallBody+1))
		route, matched := match(fixture.Routes, r)
		reply := []byte(route.Body)
		if route.JSON != nil {
			reply = route.JSON
			w.Header().Set("Content-Type", "application/json")
		}
		for key, value := range route.Headers {
			w.Header().Set(key, value)
		}
		onCall(Call{
			Fixture: name, Matched: matched, Method: r.Method, URL: scheme + fixture.Host + r.URL.RequestURI(), Header: r.Header,
			Body: body[:min(len(body), MaxCallBody)], Truncated: err != nil || len(body) > MaxCallBody,
			Status: route.Status, ReplyHeader: w.Header().Clone(), ReplyContents: reply,
		})
		w.WriteHeader(route.Status)
		_, _ = w.Write(reply)
	})
}

func match(routes []config.Route, r *http.Request) (config.Route, bool) {
	for _, route := range routes {
		if ok, _ := doublestar.Match(route.Path, r.URL.Path); ok && (route.Method == "" || strings.EqualFold(route.Method, r.Method)) {
			return route, true
		}
	}
	return config.Route{Status: http.StatusNotImplemented, Body: "No route of this Certus fixture matches the request.\n"}, false
}
