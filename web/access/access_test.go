package access

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"golang.org/x/oauth2"

	"certus/config"
)

// platform stands in for GitHub, GitLab and an OpenID issuer. It signs in whoever
// comes, and insists on the client's secret, the callback, PKCE and single use.
type platform struct {
	*httptest.Server
	// claims go into the ID token, over valid ones.
	claims map[string]any
	// down has it answer everything as a proxy does in an outage.
	down atomic.Bool
}

func newPlatform(t *testing.T) *platform {
	key, _ := rsa.GenerateKey(rand.Reader, 2048)
	issuer := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.RS256}}}
	p, mux, begun := &platform{}, http.NewServeMux(), map[string]url.Values{}
	mux.Handle("/", issuer)
	for _, path := range []string{"/login/oauth/authorize", "/oauth/authorize", "/auth"} {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			code := rand.Text()
			begun[code] = r.URL.Query()
			http.Redirect(w, r, r.FormValue("redirect_uri")+"?code="+code+"&state="+r.FormValue("state"), http.StatusFound)
		})
	}
	for _, path := range []string{"/login/oauth/access_token", "/oauth/token", "/token"} {
		mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
			asked := begun[r.FormValue("code")]
			delete(begun, r.FormValue("code"))
			_, password, _ := r.BasicAuth()
			w.Header().Set("Content-Type", "application/json")
			if cmp.Or(password, r.FormValue("client_secret")) != "secret" {
				fmt.Fprint(w, `{"error":"invalid_client"}`)
				return
			}
			if asked.Get("redirect_uri") != r.FormValue("redirect_uri") ||
				asked.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
				fmt.Fprint(w, `{"error":"invalid_grant"}`)
				return
			}
			claims := map[string]any{"iss": p.URL, "aud": "id", "sub": "1", "exp": time.Now().Add(time.Hour).Unix(), "nonce": asked.Get("nonce")}
			maps.Copy(claims, p.claims)
			encoded, _ := json.Marshal(claims)
			fmt.Fprintf(w, `{"access_token":"user-token","expires_in":7200,"id_token":%q}`, oidctest.SignIDToken(key, "k", oidc.RS256, string(encoded)))
		})
	}
	mux.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.EscapedPath(); {
		case r.Header.Get("Authorization") != "Bearer user-token":
			w.WriteHeader(http.StatusUnauthorized)
		case path == "/api/v3/user", path == "/api/v4/user":
			fmt.Fprint(w, map[string]string{"3": `{"login":"reader"}`, "4": `{"username":"reader"}`}[path[6:7]])
		case path == "/api/v3/repos/acme/shop", path == "/api/v4/projects/acme%2Fshop/repository/commits", path == "/api/v4/projects/acme%2Fguest",
			path == "/api/v3/repositories/7", path == "/api/v4/projects/7/repository/commits":
			fmt.Fprint(w, "{}")
		case strings.Contains(path, "guest"):
			w.WriteHeader(http.StatusForbidden)
		case strings.Contains(path, "limited"):
			w.Header().Set("X-RateLimit-Remaining", "0")
			w.WriteHeader(http.StatusForbidden)
		case strings.Contains(path, "proxied"):
			fmt.Fprint(w, "<html>Sign in")
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	})
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.down.Load() {
			http.Error(w, "Bad Gateway", http.StatusBadGateway)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	issuer.SetIssuer(p.URL)
	t.Cleanup(p.Close)
	return p
}

// visitor is a browser at a gate, whose other pages say what it may read.
type visitor struct {
	*testing.T
	*http.Client
	gate *Gate
	url  string
}

func newVisitor(t *testing.T, o Options) visitor {
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	o.PublicURL, o.Key = server.URL, make([]byte, MinKeyBytes)
	gate, err := New(o)
	if err != nil {
		t.Fatal(err)
	}
	mux.Handle("/auth/", gate.Routes(func(w http.ResponseWriter, _ *http.Request, f Failure) {
		fmt.Fprintf(w, "%s (%s) %s Then %s", f.Cause, f.Said, f.Remedy, f.Next)
	}))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		v := gate.Visitor(w, r)
		reads, err := v.CanRead(r.Context(), Repository{r.FormValue("repository"), r.FormValue("id")})
		fmt.Fprintf(w, "%v at %s: reads %t, unknown %t, asked %s", v.Names, r.URL.Path, reads, err != nil, r.URL.RawQuery)
	})
	jar, _ := cookiejar.New(nil)
	return visitor{t, &http.Client{Jar: jar}, gate, server.URL}
}

func (v visitor) expect(path, want string) {
	v.Helper()
	response, err := v.Get(v.url + path)
	if err != nil {
		v.Fatal(err)
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); !strings.Contains(string(body), want) {
		v.Errorf("%s: want %q, got %q", path, want, body)
	}
}

func TestThePlatformDecidesWhatIsRead(t *testing.T) {
	p := newPlatform(t)
	host := "/?repository=" + p.Listener.Addr().String()
	forge := &Forge{URL: p.URL, ClientID: "id", ClientSecret: "secret"}
	for id, o := range map[string]Options{"github": {GitHub: forge}, "gitlab": {GitLab: forge}} {
		o.Public = []string{"open.example/acme/*"}
		v := newVisitor(t, o)
		v.expect(host+"/acme/shop", "[] at /: reads false")
		v.expect("/?repository=open.example/acme/docs", "reads true")
		v.expect("/auth/"+id+"?next=/runs/abc", "[reader] at /runs/abc")
		v.expect(host+"/acme/shop", "reads true")
		// The visitor's repository is 7. It once had another name, and 6 once had its present one.
		v.expect(host+"/acme/old&id=7", "reads true")
		v.expect(host+"/acme/shop&id=6", "reads false, unknown false")
		v.expect("/?repository=other.example/acme/shop&id=7", "reads false, unknown false")
		for _, denied := range []string{host + "/acme/other", host + "/acme/guest", host + "/acme/shop%3Fx", "/?repository=other.example/acme/shop"} {
			v.expect(denied, "reads false, unknown false")
		}
		v.expect(host+"/acme/limited", "reads false, unknown true")
		v.expect(host+"/acme/proxied", "reads false, unknown true")

		v.gate.cookies.now = func() time.Time { return time.Now().Add(3 * time.Hour) }
		v.expect(host+"/acme/shop", "[] at /: reads false")
		v.gate.cookies.now = time.Now
		if response, err := v.PostForm(v.url+"/auth/out", nil); err == nil {
			response.Body.Close()
		}
		v.expect(host+"/acme/shop", "[] at /: reads false")
	}
}

func TestASignInMustBeThisBrowsersOwn(t *testing.T) {
	p := newPlatform(t)
	v := newVisitor(t, Options{GitHub: &Forge{URL: p.URL, ClientID: "id", ClientSecret: "secret"}})
	v.expect("/auth/github/callback?code=c&state=", "did not begin in this browser")
	v.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	v.expect("/auth/github", "code_challenge_method=S256")
	v.expect("/auth/github/callback?code=c&state=other", "did not begin in this browser")

	// The cookie of a sign-in that has only begun is no session.
	address, _ := url.Parse(v.url)
	v.Jar.SetCookies(address, []*http.Cookie{{Name: "certus-github", Value: v.Jar.Cookies(address)[0].Value}})
	v.expect("/", "[] at /")
	v.CheckRedirect = nil
	v.expect("/auth/github?next=.elsewhere.invalid/", "[reader] at /:")

	newVisitor(t, Options{GitHub: &Forge{URL: p.URL, ClientID: "id", ClientSecret: "wrong"}}).expect("/auth/github", "check the client's ID, secret")
}

// hop returns where an address sends the browser.
func (v visitor) hop(address string) string {
	v.Helper()
	client := http.Client{Jar: v.Jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Get(address)
	if err != nil {
		v.Fatal(err)
	}
	defer response.Body.Close()
	return response.Header.Get("Location")
}

// consent begins a sign-in, and returns the provider's page. approve gives the callback that it leads to.
func (v visitor) consent(next string) string {
	return v.hop(v.url + "/auth/github?next=" + url.QueryEscape(next))
}
func (v visitor) approve(page string) string { return strings.TrimPrefix(v.hop(page), v.url) }

func TestASignInSurvivesTabsAndTheBackButton(t *testing.T) {
	v := newVisitor(t, Options{GitHub: &Forge{URL: newPlatform(t).URL, ClientID: "id", ClientSecret: "secret"}})
	first, second := v.consent("/runs/a/substrate?trial=2"), v.consent("/?q=shop")
	v.expect(v.approve(first)+"&error=access_denied", "cancelled")
	callback := v.approve(first)
	v.expect(callback, "[reader] at /runs/a/substrate: reads false, unknown false, asked trial=2")
	v.expect(callback, "[reader] at /runs/a/substrate")
	v.expect(v.approve(first), "[reader] at /runs/a/substrate")
	v.expect(v.approve(second), "asked q=shop")

	for range 3 * maxFlows {
		v.consent("/")
	}
	if address, _ := url.Parse(v.url); len(v.Jar.Cookies(address)) != maxFlows+1 {
		t.Errorf("the browser holds %d cookies", len(v.Jar.Cookies(address)))
	}
}

func TestAFailedSignInHasItsOwnCause(t *testing.T) {
	p := newPlatform(t)
	v := newVisitor(t, Options{GitHub: &Forge{URL: p.URL, ClientID: "id", ClientSecret: "secret"}})
	callback := v.approve(v.consent("/runs/a"))
	v.expect(callback+"&error=login_required&error_description=Enrol+a+key", "refused the sign-in. (login_required: Enrol a key)")
	v.expect("/auth/gitlab", "no such way to sign in")
	p.down.Store(true)
	v.expect(callback, "is down")
	v.gate.cookies.now = func() time.Time { return time.Now().Add(2 * signInLife) }
	v.expect(callback, "has expired. () Sign in again, with cookies allowed for this site. Then /runs/a")
}

func TestAnIssuersOutageKeepsOutOnlyItsOwnPeople(t *testing.T) {
	issuer := newPlatform(t)
	issuer.claims = map[string]any{"groups": "audit"}
	issuer.down.Store(true)
	v := newVisitor(t, Options{
		Public: []string{"open/*"}, GitHub: &Forge{URL: newPlatform(t).URL, ClientID: "id", ClientSecret: "secret"},
		OIDC: &config.OIDCSettings{Issuer: issuer.URL, ClientID: "id", ClientSecret: config.Credential{Value: "secret"}, Allow: []config.ReaderRule{{Groups: []string{"audit"}, Repositories: []string{"**"}}}},
	})
	v.expect("/?repository=open/docs", "reads true")
	v.expect("/auth/github", "[reader]")
	v.expect("/auth/oidc", "is down")
	issuer.down.Store(false)
	v.expect("/auth/oidc", "[reader 1]")
}

func TestOpenIDFollowsTheAllowList(t *testing.T) {
	p := newPlatform(t)
	options := Options{OIDC: &config.OIDCSettings{Issuer: p.URL, ClientID: "id", ClientSecret: config.Credential{Value: "secret"}, Allow: []config.ReaderRule{
		{Emails: []string{"@work.example", "one@other.example"}, Repositories: []string{"forge.example/acme/*"}},
		{Groups: []string{"audit"}, Repositories: []string{"**"}},
	}}}
	const refused, invalid = "no verified address or group", "ID token is not valid"
	for _, c := range []struct{ claims, signIn, acme, other string }{
		{`{"email":"Dev@Work.example","email_verified":true}`, "[Dev@Work.example]", "true", "false"},
		{`{"email":"one@other.example","email_verified":true}`, "[one@other.example]", "true", "false"},
		{`{"groups":["staff","audit"]}`, "[1]", "true", "true"},
		{`{"groups":"audit"}`, "[1]", "true", "true"},
		{`{"email":"dev@work.example","email_verified":"true","groups":null}`, "[dev@work.example]", "true", "false"},
		{`{"email":"dev@work.example","email_verified":"false"}`, "has not verified", "false", "false"},
		{`{"email":"dev@work.example"}`, "trust_email", "false", "false"},
		{`{"email":"dev@notwork.example","email_verified":true}`, refused, "false", "false"},
		{`{"email":"dev@wor\u212a.example","email_verified":true}`, refused, "false", "false"},
		{`{"email":"someone@other.example","email_verified":true,"groups":["staff"]}`, refused, "false", "false"},
		{`{"groups":["audit"],"nonce":"old"}`, invalid, "false", "false"},
		{`{"groups":["audit"],"aud":"another client"}`, invalid, "false", "false"},
	} {
		p.claims = nil
		if err := json.Unmarshal([]byte(c.claims), &p.claims); err != nil {
			t.Fatal(err)
		}
		v := newVisitor(t, options)
		v.expect("/auth/oidc", c.signIn)
		v.expect("/?repository=forge.example/acme/shop", "reads "+c.acme)
		v.expect("/?repository=forge.example/other/shop", "reads "+c.other)
	}
	options.OIDC.TrustEmail = true
	p.claims = map[string]any{"email": "dev@work.example"}
	newVisitor(t, options).expect("/auth/oidc", "[dev@work.example]")
	p.claims["email_verified"] = false
	newVisitor(t, options).expect("/auth/oidc", "has not verified")
}

func TestBadOptionsAreRefused(t *testing.T) {
	key := make([]byte, MinKeyBytes)
	for want, o := range map[string]Options{
		"needs 32":           {Key: []byte("short")},
		"is not a glob":      {Key: key, Public: []string{"["}},
		"a client secret":    {Key: key, GitLab: &Forge{ClientID: "id"}},
		"at least one rule":  {Key: key, OIDC: &config.OIDCSettings{ClientID: "id"}},
		"rule 1 needs email": {Key: key, OIDC: &config.OIDCSettings{ClientID: "id", Allow: []config.ReaderRule{{Repositories: []string{"**"}}}}},
	} {
		if _, err := New(o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
