package server

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"certus/scm"
)

// A body is read before it can be authenticated, so few large ones are read at once.
const (
	largeBody      = 1 << 20
	maxLargeBodies = 8
	bodyTime       = 30 * time.Second
)

type webhooks struct {
	*Server
	large   chan struct{}
	answers *prometheus.CounterVec
}

func (s *Server) newWebhooks() http.Handler {
	return &webhooks{s, make(chan struct{}, maxLargeBodies), promauto.With(s.registry).NewCounterVec(
		prometheus.CounterOpts{Name: "certus_webhooks_total", Help: "Webhooks answered."}, []string{"platform", "outcome"})}
}

// answer is a reply to a webhook. Its cause goes only to the log.
type answer struct {
	status        int
	outcome, text string
	cause         error
}

// unavailable is 503 because that is the one failure that Azure and Bitbucket both retry.
func unavailable(cause error) answer {
	return answer{http.StatusServiceUnavailable, "unavailable", "the event was not stored; send it again", cause}
}

func (h *webhooks) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	kind := scm.Kind(r.PathValue("platform"))
	platform, err := h.platforms.Get(r.Context(), kind)
	if errors.Is(err, errNotConfigured) {
		http.Error(w, "this server is not set up for that platform", http.StatusNotFound)
		return
	}
	a := unavailable(err)
	if err == nil {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTime)) // net/http supports it
		a = h.receive(r, platform)
	}
	h.answers.WithLabelValues(string(kind), a.outcome).Inc()
	if a.cause != nil {
		h.Log.Warn("webhook refused", "platform", kind, "status", a.status, "error", a.cause)
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(a.status)
	fmt.Fprintln(w, a.text)
}

func (h *webhooks) receive(r *http.Request, platform scm.Platform) answer {
	tooLarge := answer{http.StatusRequestEntityTooLarge, "too_large", fmt.Sprintf("the limit is %d bytes", scm.MaxWebhookBytes), nil}
	if r.ContentLength > scm.MaxWebhookBytes {
		return tooLarge
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, largeBody))
	if err == nil && len(body) == largeBody {
		select {
		case h.large <- struct{}{}:
			defer func() { <-h.large }()
		default:
			return unavailable(errors.New("too many large webhooks at once"))
		}
		var rest []byte
		rest, err = io.ReadAll(io.LimitReader(r.Body, scm.MaxWebhookBytes-largeBody+1))
		body = append(body, rest...)
	}
	if err != nil {
		return answer{http.StatusBadRequest, "malformed", "the body could not be read", err}
	}
	if len(body) > scm.MaxWebhookBytes {
		return tooLarge
	}

	event, err := platform.Parse(r.Header, body)
	switch {
	case errors.Is(err, scm.ErrUnauthenticated):
		return answer{http.StatusUnauthorized, "unauthenticated", scm.ErrUnauthenticated.Error(), err}
	case err != nil:
		return answer{http.StatusBadRequest, "malformed", err.Error(), err}
	case event.Effect == scm.Ignore:
		return answer{http.StatusOK, "ignored", "nothing to do", nil}
	}
	switch fresh, err := h.db.Accept(r.Context(), event); {
	case err != nil:
		return unavailable(err)
	case !fresh:
		return answer{http.StatusOK, "repeated", "already received", nil}
	default:
		return answer{http.StatusAccepted, "queued", "queued", nil}
	}
}
