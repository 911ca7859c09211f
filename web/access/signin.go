package access

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/oauth2"
)

const maxNextBytes = 1 << 10

// flow is a sign-in that has begun, tied to the browser that began it.
type flow struct {
	State    string `json:"state"`
	Nonce    string `json:"nonce"`
	Verifier string `json:"verifier"`
	Next     string `json:"next"`
}

func (g *Gate) routes() http.Handler {
	mux := http.NewServeMux()
	for _, p := range g.providers {
		mux.HandleFunc("GET /auth/"+p.ID, func(w http.ResponseWriter, r *http.Request) { g.begin(w, r, p) })
		mux.HandleFunc("GET /auth/"+p.ID+"/callback", func(w http.ResponseWriter, r *http.Request) {
			if err := g.finish(w, r, p); err != nil {
				http.Error(w, fmt.Sprintf("Signing in with %s did not work: %v.", p.Label, err), http.StatusForbidden)
			}
		})
	}
	mux.HandleFunc("POST /auth/out", func(w http.ResponseWriter, r *http.Request) {
		for _, p := range g.providers {
			g.cookies.clear(w, p.ID)
		}
		http.Redirect(w, r, g.publicURL+"/", http.StatusSeeOther)
	})
	return http.NewCrossOriginProtection().Handler(mux)
}

func (g *Gate) begin(w http.ResponseWriter, r *http.Request, p *provider) {
	f := flow{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(), Next: r.FormValue("next")}
	if !strings.HasPrefix(f.Next, "/runs/") || len(f.Next) > maxNextBytes {
		f.Next = "/"
	}
	g.cookies.write(w, p.ID+"-flow", f, signInLife)
	address := p.oauth.AuthCodeURL(f.State, oauth2.S256ChallengeOption(f.Verifier), oauth2.SetAuthURLParam("nonce", f.Nonce))
	http.Redirect(w, r, address, http.StatusFound)
}

func (g *Gate) finish(w http.ResponseWriter, r *http.Request, p *provider) error {
	var f flow
	if !g.cookies.read(r, p.ID+"-flow", &f) || subtle.ConstantTimeCompare([]byte(f.State), []byte(r.FormValue("state"))) != 1 {
		return errors.New("it did not begin in this browser, or took too long; open the run's link again")
	}
	g.cookies.clear(w, p.ID+"-flow")
	if refusal := r.FormValue("error"); refusal != "" {
		return fmt.Errorf("it answered %.100q", refusal)
	}
	ctx := context.WithValue(r.Context(), oauth2.HTTPClient, g.client)
	token, err := p.oauth.Exchange(ctx, r.FormValue("code"), oauth2.VerifierOption(f.Verifier))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return fmt.Errorf("it refused the code (%.100q); the operator should check the client's ID, secret and callback URL", refusal.ErrorCode)
	} else if err != nil {
		return errors.New("it gave no token; try again")
	}
	s, err := p.identify(ctx, token, f.Nonce)
	if err != nil {
		return err
	}
	life := SessionLife
	if s.Token != "" && !token.Expiry.IsZero() {
		life = min(life, time.Until(token.Expiry))
	}
	g.cookies.write(w, p.ID, s, life)
	http.Redirect(w, r, g.publicURL+f.Next, http.StatusFound)
	return nil
}
