package config

import (
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

func (s *Server) validate(at place) {
	checkListen(at.key("listen"), s.Listen)
	checkListen(at.key("metrics_listen"), s.MetricsListen)
	s.PublicURL = cleanBaseURL(at.key("public_url"), s.PublicURL)
	// The URL may hold a password, so it is never quoted.
	if scheme, _, _ := strings.Cut(s.Database.Value, "://"); s.Database.Value != SQLiteDatabase && scheme != "postgres" && scheme != "postgresql" {
		at.key("database").errorf("expected %s or a postgres:// URL", SQLiteDatabase)
	}
	if s.Artifacts != LocalArtifacts && !strings.HasPrefix(s.Artifacts, "s3://") {
		at.key("artifacts").errorf("expected %s or an s3:// URL, not %s", LocalArtifacts, quote(s.Artifacts))
	}
	if policy := at.key("policy"); policy.written() {
		s.PolicyDefaults = appendJSON(nil, policy)
	}
}

func checkListen(at place, address string) {
	if _, _, err := net.SplitHostPort(address); err != nil && at.written() {
		at.errorf("expected HOST:PORT, as in 127.0.0.1:8080, not %s", quote(address))
	}
}

// cleanBaseURL returns a URL that paths can be appended to.
func cleanBaseURL(at place, text string) string {
	u, err := url.Parse(text)
	if at.written() && (err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery+u.Fragment != "") {
		at.errorf("expected an http:// or https:// URL with no user, query or fragment")
	}
	return strings.TrimRight(text, "/")
}

func (c *Credential) validate(at place) {
	at.exactlyOne("value", "file", "env")
	switch {
	case c.File != "":
		c.Value = readSecretFile(at.key("file"), c.File)
	case c.Env != "":
		if c.Value = os.Getenv(c.Env); c.Value == "" {
			at.refuse("the environment variable %s is not set, or is empty", label(c.Env))
		}
	case at.key("value").written() && c.Value == "" || at.key("file").written() || at.key("env").written():
		at.refuse("must not be empty")
	}
}

func readSecretFile(at place, name string) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(filepath.Dir(at.doc.file), name)
	}
	data, err := os.ReadFile(name)
	text := strings.TrimRight(strings.TrimPrefix(string(data), "\ufeff"), "\r\n")
	if err != nil {
		at.errorf("%v", err)
	} else if text == "" {
		at.errorf("%s is empty", quote(name))
	}
	return text
}

func (g *GitHubSettings) validate(at place) {
	g.APIURL = cleanBaseURL(at.key("api_url"), g.APIURL)
	checkPair(at, "client_id", "client_secret")
	if !slices.ContainsFunc([]string{"app_id", "private_key", "private_key_file", "webhook_secret"}, func(key string) bool { return at.key(key).attempted() }) {
		return
	}
	at.exactlyOne("private_key", "private_key_file")
	if g.AppID <= 0 {
		at.key("app_id").errorf("give the App's ID, or leave out all its credentials to use the setup page")
	}
	if !at.key("webhook_secret").attempted() {
		at.errorf(`the key "webhook_secret" is required`)
	}
	if file := at.key("private_key_file"); file.written() {
		g.PrivateKey.Value = readSecretFile(file, g.PrivateKeyFile)
	}
}

func (g *GitLabSettings) validate(at place) {
	g.URL = cleanBaseURL(at.key("url"), g.URL)
	checkPair(at, "client_id", "client_secret")
}

func (b *BitbucketSettings) validate(at place) {
	b.APIURL, b.GitURL = cleanBaseURL(at.key("api_url"), b.APIURL), cleanBaseURL(at.key("git_url"), b.GitURL)
}

func (a *AzureSettings) validate(at place) { a.URL = cleanBaseURL(at.key("url"), a.URL) }

func (r *RepositorySettings) validate(at place) {
	checkRepositories(at.key("match"), r.Match)
	checkVariables(at.key("variables"), r.Variables)
	for _, name := range sortedKeys(r.Secrets) {
		secret := at.key("secrets").key(name)
		checkVariable(secret, name, r.Secrets[name].Value)
	}
}

func (p *PageSettings) validate(at place) { checkRepositories(at.key("public"), p.Public) }

func (r *ReaderRule) validate(at place) {
	at.atLeastOne("emails", "groups")
	checkRepositories(at.key("repositories"), r.Repositories)
}

func checkRepositories(at place, globs []string) {
	for i, glob := range globs {
		checkGlob(at.index(i), glob)
		if !strings.Contains(glob, "**") && strings.Count(glob, "/") < 2 {
			at.index(i).errorf("%s can match no HOST/OWNER/NAME, such as github.com/acme/shop", quote(glob))
		}
	}
}

// checkPair reports a mapping that sets only one of two keys.
func checkPair(at place, one, other string) {
	if at.key(one).attempted() != at.key(other).attempted() {
		at.errorf("%s and %s go together", one, other)
	}
}

func (r *RegistrySettings) validate(at place) {
	at.exactlyOne("password", "token")
	checkPair(at, "username", "password")
}

func (l *LimitSettings) validate(at place) {
	if time.Duration(l.RunTime) > 24*time.Hour {
		at.key("run_time").errorf("must be at most 24h")
	}
}
