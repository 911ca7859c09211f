// Package access decides who may read a repository's evidence. People sign in
// with their platform, or with OpenID Connect, and nothing is stored about them
// but an encrypted cookie.
package access

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/oauth2"

	"certus/config"
)

// Limits on how long a decision lasts.
const (
	SessionLife    = 8 * time.Hour
	PermissionLife = time.Minute
	signInLife     = 10 * time.Minute
	requestTimeout = 15 * time.Second
)

// MinKeyBytes is the length of the shortest key that New takes.
const MinKeyBytes = 32

// Options says how people sign in. With none of the three, only Public is readable.
type Options struct {
	PublicURL string
	// Key encrypts cookies. Every node of a fleet needs the same one.
	Key            []byte
	GitHub, GitLab *Forge
	OIDC           *config.OIDCSettings
	// Public globs the repositories, as host/owner/name, that anyone may read.
	Public []string
}

// Repository is what a run was of.
type Repository struct {
	// Name is host/owner/name as it was then. Another repository may since have taken it.
	Name string
	// ID is the platform's, which is never reused. It is empty for a run that no platform asked for.
	ID string
}

// Visitor is whoever made a request.
type Visitor struct {
	// Names is empty for someone who has not signed in.
	Names []string
	// SignIn lists the ways in that the visitor has not used.
	SignIn []Way
	// Hint says what to do when there is no way in.
	Hint string
	// ReadsNothing says that CanRead would refuse every repository.
	ReadsNothing bool
	// CanRead reports whether the visitor may see a repository's runs.
	CanRead func(ctx context.Context, repository Repository) (bool, error)
}

// Way is one way to sign in, at /auth/ID. Note says whom it turns away.
type Way struct{ ID, Label, Note string }

// provider is an OAuth 2 server, and its say on repositories.
type provider struct {
	Way
	oauth oauth2.Config
	// discover is set where the server must be asked for its endpoint.
	discover func(ctx context.Context) (oauth2.Endpoint, error)
	// identify turns a fresh token into a session.
	identify func(ctx context.Context, token *oauth2.Token, nonce string) (session, *Failure)
	canRead  func(ctx context.Context, s session, repository Repository) (bool, error)
}

// session is what a cookie remembers of one sign-in.
type session struct {
	Name   string   `json:"name"`
	Token  string   `json:"token,omitempty"`
	Email  string   `json:"email,omitempty"`
	Groups []string `json:"groups,omitempty"`
}

// Gate serves /auth/ and identifies visitors.
type Gate struct {
	publicURL string
	public    []string
	providers []*provider
	cookies   *cookies
	client    *http.Client
}

// New checks the options. It asks no provider anything, so that one's outage keeps out only its own people.
func New(o Options) (*Gate, error) {
	address, err := url.Parse(o.PublicURL)
	if err != nil {
		return nil, fmt.Errorf("the public URL: %w", err)
	}
	if len(o.Key) < MinKeyBytes {
		return nil, fmt.Errorf("the pages' key has %d bytes, and needs %d", len(o.Key), MinKeyBytes)
	}
	if err := checkGlobs(o.Public); err != nil {
		return nil, err
	}
	g := &Gate{publicURL: strings.TrimSuffix(o.PublicURL, "/"), public: o.Public, client: &http.Client{Timeout: requestTimeout}}
	if g.cookies, err = newCookies(o.Key, address.Scheme == "https"); err != nil {
		return nil, err
	}
	add := func(p *provider, problem error) {
		if err = errors.Join(err, problem); problem == nil {
			p.oauth.RedirectURL = g.publicURL + "/auth/" + p.ID + "/callback"
			g.providers = append(g.providers, p)
		}
	}
	if o.GitHub != nil {
		add(gitHub(*o.GitHub, g.client))
	}
	if o.GitLab != nil {
		add(gitLab(*o.GitLab, g.client))
	}
	if o.OIDC != nil {
		add(openID(*o.OIDC, g.client))
	}
	if err != nil {
		return nil, err
	}
	return g, nil
}

// Visitor reads a request's cookies.
func (g *Gate) Visitor(_ http.ResponseWriter, r *http.Request) Visitor {
	var v Visitor
	if len(g.providers) == 0 {
		v.Hint = "This server has no way to sign in. Its operator can add one to the server's file."
	}
	sessions := map[*provider]session{}
	for _, p := range g.providers {
		var s session
		if g.cookies.read(r, p.ID, &s) {
			sessions[p], v.Names = s, append(v.Names, s.Name)
		} else {
			v.SignIn = append(v.SignIn, p.Way)
		}
	}
	v.ReadsNothing = len(sessions) == 0 && len(g.public) == 0
	v.CanRead = func(ctx context.Context, repository Repository) (bool, error) {
		if config.MatchesAny(g.public, repository.Name) {
			return true, nil
		}
		var failed error
		for p, s := range sessions {
			ok, err := p.canRead(ctx, s, repository)
			if ok {
				return true, nil
			}
			failed = errors.Join(failed, err)
		}
		return false, failed
	}
	return v
}

func checkGlobs(globs []string) error {
	for _, glob := range globs {
		if !doublestar.ValidatePattern(glob) {
			return fmt.Errorf("%q is not a glob of repositories, such as github.com/acme/*", glob)
		}
	}
	return nil
}
