package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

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
func openID(ctx context.Context, o config.OIDCSettings, client *http.Client) (*provider, error) {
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
	issuer, err := oidc.NewProvider(oidc.ClientContext(ctx, client), o.Issuer)
	if err != nil {
		return nil, fmt.Errorf("read the configuration of the OpenID issuer %s: %w", o.Issuer, err)
	}
	verifier := issuer.Verifier(&oidc.Config{ClientID: o.ClientID})
	return &provider{
		Way: Way{"oidc", "single sign-on"},
		oauth: oauth2.Config{
			ClientID: o.ClientID, ClientSecret: o.ClientSecret.Value, Endpoint: issuer.Endpoint(),
			Scopes: append([]string{oidc.ScopeOpenID, "email", "profile"}, o.Scopes...),
		},
		identify: func(ctx context.Context, token *oauth2.Token, nonce string) (session, error) {
			raw, _ := token.Extra("id_token").(string)
			id, err := verifier.Verify(ctx, raw)
			if err != nil || id.Nonce != nonce {
				return session{}, errors.New("its ID token is not valid for this sign-in")
			}
			return sessionOf(o, id)
		},
		canRead: func(_ context.Context, s session, repository Repository) (bool, error) {
			return slices.ContainsFunc(o.Allow, func(r config.ReaderRule) bool { return admits(r, s) && matchesAny(r.Repositories, repository.Name) }), nil
		},
	}, nil
}

func sessionOf(o config.OIDCSettings, id *oidc.IDToken) (session, error) {
	var claims struct {
		Email    string   `json:"email"`
		Verified bool     `json:"email_verified"`
		Groups   []string `json:"groups"`
	}
	if err := id.Claims(&claims); err != nil {
		return session{}, fmt.Errorf("its ID token cannot be read: %w", err)
	}
	s := session{Name: cmp.Or(claims.Email, id.Subject)}
	if claims.Verified {
		s.Email = lowerASCII(claims.Email)
	}
	// A cookie has no room for every group of a large directory.
	s.Groups = slices.DeleteFunc(claims.Groups, func(group string) bool {
		return !slices.ContainsFunc(o.Allow, func(r config.ReaderRule) bool { return slices.Contains(r.Groups, group) })
	})
	if !slices.ContainsFunc(o.Allow, func(r config.ReaderRule) bool { return admits(r, s) }) {
		return session{}, fmt.Errorf("%s has no verified address or group that this server allows", s.Name)
	}
	return s, nil
}
