package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"golang.org/x/oauth2"
)

const (
	maxNextBytes = 1 << 10
	// maxFlows is how many sign-ins one browser may have under way, as in several tabs.
	maxFlows = 4
)

// flow is a sign-in that has begun. Its cookie is named for its state, which ties it to
// the browser that began it. The cookie outlives it, so that a late one can be tried again.
type flow struct {
	Nonce    string    `json:"nonce"`
	Verifier string    `json:"verifier"`
	Next     string    `json:"next"`
	Began    time.Time `json:"began"`
}

func (p *provider) flowID(state string) string { return p.ID + "-flow-" + state }

// Routes serves /auth/.
func (g *Gate) Routes(explain Explain) http.Handler {
	mux := http.NewServeMux()
	for _, p := range g.providers {
		handle := func(path string, step func(http.ResponseWriter, *http.Request, *provider) (next string, _ *Failure)) {
			mux.HandleFunc("GET /auth/"+p.ID+path, func(w http.ResponseWriter, r *http.Request) {
				if next, failure := step(w, r, p); failure != nil {
					failure.Way, failure.Next = p.Way, next
					explain(w, r, *failure)
				}
			})
		}
		handle("", g.begin)
		handle("/callback", g.finish)
	}
	mux.HandleFunc("GET /auth/", func(w http.ResponseWriter, r *http.Request) {
		explain(w, r, Failure{
			Status: http.StatusNotFound, Way: Way{Label: "this link"}, Next: "/",
			Cause: "The server has no such way to sign in.", Remedy: "Use one that it offers, or ask its operator to add this one to the server's file.",
		})
	})
	mux.HandleFunc("POST /auth/out", func(w http.ResponseWriter, r *http.Request) {
		for _, p := range g.providers {
			for _, id := range append(g.cookies.held(r, p.flowID("")), p.ID) {
				g.cookies.clear(w, id)
			}
		}
		http.Redirect(w, r, g.publicURL+"/", http.StatusSeeOther)
	})
	return http.NewCrossOriginProtection().Handler(mux)
}

func (p *provider) client(ctx context.Context) (c oauth2.Config, err error) {
	if c = p.oauth; p.discover != nil {
		c.Endpoint, err = p.discover(ctx)
	}
	return c, err
}

func (g *Gate) begin(w http.ResponseWriter, r *http.Request, p *provider) (string, *Failure) {
	state, f := rand.Text(), flow{Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(), Next: r.FormValue("next"), Began: g.cookies.now()}
	// It is added to the public URL, so with its slash it cannot name another host.
	if !strings.HasPrefix(f.Next, "/") || strings.HasPrefix(f.Next, "/auth/") || len(f.Next) > maxNextBytes {
		f.Next = "/"
	}
	client, err := p.client(r.Context())
	if err != nil {
		return f.Next, outage(err)
	}
	for held := g.cookies.held(r, p.flowID("")); len(held) >= maxFlows; held = held[1:] {
		g.cookies.clear(w, held[0])
	}
	g.cookies.write(w, p.flowID(state), f, SessionLife)
	http.Redirect(w, r, client.AuthCodeURL(state, oauth2.S256ChallengeOption(f.Verifier), oauth2.SetAuthURLParam("nonce", f.Nonce)), http.StatusFound)
	return f.Next, nil
}

// finish leaves the flow's cookie, so that going back and approving again works. The provider takes each code once.
func (g *Gate) finish(w http.ResponseWriter, r *http.Request, p *provider) (string, *Failure) {
	var f flow
	failure := stale("This sign-in did not begin in this browser.")
	if g.cookies.read(r, p.flowID(r.FormValue("state")), &f) {
		failure = g.redeem(w, r, p, f)
	}
	next := cmp.Or(f.Next, "/")
	if signedIn := g.cookies.read(r, p.ID, new(session)); failure == nil || failure.stale && signedIn {
		http.Redirect(w, r, g.publicURL+next, http.StatusFound)
		return next, nil
	}
	return next, failure
}

// redeem turns the provider's answer into a session.
func (g *Gate) redeem(w http.ResponseWriter, r *http.Request, p *provider, f flow) *Failure {
	if code := r.FormValue("error"); code != "" {
		return refusal(code, r.FormValue("error_description"))
	}
	if g.cookies.now().Sub(f.Began) > signInLife {
		return stale("The sign-in took too long, and has expired.")
	}
	ctx := context.WithValue(r.Context(), oauth2.HTTPClient, g.client)
	client, err := p.client(ctx)
	if err != nil {
		return outage(err)
	}
	token, err := client.Exchange(ctx, r.FormValue("code"), oauth2.VerifierOption(f.Verifier))
	if err != nil {
		return noToken(err)
	}
	s, failure := p.identify(ctx, token, f.Nonce)
	if failure != nil {
		return failure
	}
	life := SessionLife
	if s.Token != "" && !token.Expiry.IsZero() {
		life = min(life, time.Until(token.Expiry))
	}
	g.cookies.write(w, p.ID, s, life)
	return nil
}
