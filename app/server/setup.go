package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"

	"certus/app/store"
	"certus/scm/github"
)

// offerSetup adds the page that creates the GitHub App, if one is wanted.
func (s *Server) offerSetup(ctx context.Context, mux *http.ServeMux) error {
	if _, err := s.platforms.githubApp(ctx); !errors.Is(err, errNotConfigured) {
		// The last step may still be open in a browser, from before a restart.
		mux.Handle("/setup/", http.RedirectHandler(s.Config.PublicURL+"/manual/install.md#github", http.StatusFound))
		return err
	}
	if s.platforms.github == nil {
		return nil
	}
	token := rand.Text()
	page, err := github.NewSetup(github.SetupOptions{
		APIURL: s.platforms.github.APIURL, PublicURL: s.Config.PublicURL, Token: token,
		Save: func(c github.Credentials) error { return s.saveApp(context.WithoutCancel(ctx), c) },
	})
	if err != nil {
		return err
	}
	mux.Handle("/setup/", page)
	fmt.Fprintf(s.Out, "To create the GitHub App, open %s/setup/?token=%s\n", s.Config.PublicURL, token)
	return nil
}

// saveApp never replaces an App: another host's setup page may still be open.
func (s *Server) saveApp(ctx context.Context, credentials github.Credentials) error {
	var refusal error
	err := s.db.Update(ctx, func(tx *store.Tx) {
		if saved := store.Setting[*github.Credentials](tx, githubAppSetting); saved != nil && saved.AppID != credentials.AppID {
			refusal = fmt.Errorf("this server already has the App %d", saved.AppID)
			return
		}
		tx.PutSetting(githubAppSetting, credentials)
	})
	return errors.Join(err, refusal)
}
