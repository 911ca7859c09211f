package access

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"certus/config"
)

// admits takes whole addresses, or @domain. A session holds only a verified address.
func admits(r config.ReaderRule, s session) bool {
	return slices.ContainsFunc(r.Groups, func(group string) bool { return slices.Contains(s.Groups, group) }) ||
		s.Email != "" && slices.ContainsFunc(r.Emails, func(allowed string) bool {
			allowed = lowerASCII(allowed)
			return s.Email == allowed || strings.HasPrefix(allowed, "@") && strings.HasSuffix(s.Email, allowed)
		})
}

// lowerASCII leaves other letters alone: Unicode folding maps some onto ASCII,
// which would let one address pass for another.
func lowerASCII(s string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, s)
}

// openID is a client of an issuer, which knows people but not repositories. The rules join the two.
func openID(o config.OIDCSettings, client *http.Client) (*provider, error) {
	if o.ClientID == "" || len(o.Allow) == 0 {
		return nil, errors.New("signing in with OpenID Connect needs a client ID and at least one rule to allow")
	}
	for i, rule := range o.Allow {
		if len(rule.Emails)+len(rule.Groups) == 0 || len(rule.Repositories) == 0 {
			return nil, fmt.Errorf("OpenID Connect rule %d needs emails or groups, and repositories", i+1)
		}
		if err := checkGlobs(rule.Repositories); err != nil {
			return nil, err
		}
	}
	var known atomic.Pointer[oidc.Provider]
	return &provider{
		Way:   Way{ID: "oidc", Label: "single sign-on"},
		oauth: oauth2.Config{ClientID: o.ClientID, ClientSecret: o.ClientSecret.Value, Scopes: append([]string{oidc.ScopeOpenID, "email", "profile"}, o.Scopes...)},
		discover: func(ctx context.Context) (oauth2.Endpoint, error) {
			if known.Load() == nil {
				issuer, err := oidc.NewProvider(oidc.ClientContext(context.WithoutCancel(ctx), client), o.Issuer)
				if err != nil {
					return oauth2.Endpoint{}, fmt.Errorf("read the configuration of the OpenID issuer %s: %w", o.Issuer, err)
				}
				known.Store(issuer)
			}
			return known.Load().Endpoint(), nil
		},
		identify: func(ctx context.Context, token *oauth2.Token, nonce string) (session, *Failure) {
			raw, _ := token.Extra("id_token").(string)
			id, err := known.Load().Verifier(&oidc.Config{ClientID: o.ClientID}).Verify(ctx, raw)
			if err == nil && id.Nonce != nonce {
				err = errors.New("the ID token has another sign-in's nonce")
			}
			if err != nil {
				return session{}, unusableToken(err)
			}
			return sessionOf(o, id)
		},
		canRead: func(_ context.Context, s session, repository Repository) (bool, error) {
			return slices.ContainsFunc(o.Allow, func(r config.ReaderRule) bool {
				return admits(r, s) && config.MatchesAny(r.Repositories, repository.Name)
			}), nil
		},
	}, nil
}

// texts is a claim that issuers send as one value or as a list, and as a string or not.
type texts []string

func (t *texts) UnmarshalJSON(data []byte) error {
	var list []json.RawMessage
	if json.Unmarshal(data, &list) != nil {
		list = []json.RawMessage{data}
	}
	for _, raw := range list {
		var text string
		if json.Unmarshal(raw, &text) != nil {
			text = string(raw)
		}
		*t = append(*t, text)
	}
	return nil
}

func sessionOf(o config.OIDCSettings, id *oidc.IDToken) (session, *Failure) {
	var claims struct {
		Email    string `json:"email"`
		Verified texts  `json:"email_verified"`
		Groups   texts  `json:"groups"`
	}
	if err := id.Claims(&claims); err != nil {
		return session{}, unusableToken(err)
	}
	s, unsaid := session{Name: cmp.Or(claims.Email, id.Subject)}, len(claims.Verified) == 0
	if unsaid && o.TrustEmail || len(claims.Verified) == 1 && strings.EqualFold(claims.Verified[0], "true") {
		s.Email = lowerASCII(claims.Email)
	}
	// A cookie has no room for every group of a large directory.
	s.Groups = slices.DeleteFunc(claims.Groups, func(group string) bool {
		return !slices.ContainsFunc(o.Allow, func(r config.ReaderRule) bool { return slices.Contains(r.Groups, group) })
	})
	allowed := func(s session) bool {
		return slices.ContainsFunc(o.Allow, func(r config.ReaderRule) bool { return admits(r, s) })
	}
	switch {
	case allowed(s):
		return s, nil
	case !allowed(session{Email: lowerASCII(claims.Email)}):
		return session{}, forbidden(s.Name+" has no verified address or group that this server allows.",
			"Use another account, or ask the operator for a rule under `pages.oidc.allow`.")
	case unsaid:
		return session{}, forbidden("The issuer does not say whether it has verified "+s.Name+".",
			"If people cannot choose their own address there, the operator can set `pages.oidc.trust_email: true`. Otherwise a rule must name one of your groups.")
	default:
		return session{}, forbidden("The issuer has not verified "+s.Name+".", "Verify the address there, and sign in again.")
	}
}
