package remote_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"certus/engine/change/changetest"
)

const (
	username, password = "certus", "sesame"
	lfsType            = "application/vnd.git-lfs+json"
)

// TestMain makes the process trust the certificate that every test server has.
func TestMain(m *testing.M) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	roots := must(os.CreateTemp("", "roots"))
	check(pem.Encode(roots, &pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	check(os.Setenv("SSL_CERT_FILE", roots.Name()))
	defer os.Remove(roots.Name())
	m.Run()
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// hosted is a repository on a forge.
type hosted struct {
	*changetest.Repo
	private bool
	objects map[string]string
}

func (h *hosted) upload(content string) (pointer string) {
	h.objects[changetest.OID(content)] = content
	return changetest.Pointer(content)
}

// forge serves git's smart protocol and the LFS batch API on loopback.
type forge struct {
	*httptest.Server
	t     *testing.T
	repos map[string]*hosted
	// first may answer a request in the forge's place.
	first func(http.ResponseWriter, *http.Request) (answered bool)
	// storage is where downloads are sent, if not here.
	storage *forge

	connections atomic.Int32
	mu          sync.Mutex
	credited    []string
}

func newForge(t *testing.T) *forge {
	f := &forge{t: t, repos: map[string]*hosted{}}
	f.Server = httptest.NewUnstartedServer(f)
	f.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			f.connections.Add(1)
		}
	}
	f.StartTLS()
	t.Cleanup(f.Close)
	return f
}

func (f *forge) host(name string, private bool) *hosted {
	f.repos[name] = &hosted{changetest.New(f.t), private, map[string]string{}}
	return f.repos[name]
}

func (f *forge) address(name string) string { return f.URL + "/team/" + name + ".git" }

// gotCredential reports whether it came with any path that holds the text.
func (f *forge) gotCredential(text string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.credited) > 0 && strings.Contains(strings.Join(f.credited, " "), text)
}

var forgePath = regexp.MustCompile(`^/team/(\w+)\.git(/.*)$`)

func (f *forge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	user, pass, _ := r.BasicAuth()
	authorized := user == username && pass == password
	if authorized {
		f.mu.Lock()
		f.credited = append(f.credited, r.URL.Path)
		f.mu.Unlock()
	}
	if f.first != nil && f.first(w, r) {
		return
	}
	m := forgePath.FindStringSubmatch(r.URL.Path)
	if m == nil || f.repos[m[1]] == nil {
		http.NotFound(w, r)
		return
	}
	repo := f.repos[m[1]]
	oid, isDownload := strings.CutPrefix(m[2], "/objects/")
	switch {
	case repo.private && !authorized:
		w.WriteHeader(http.StatusUnauthorized)
	case m[2] == "/info/lfs/objects/batch":
		f.batch(w, r, m[1])
	case isDownload && r.Header.Get("Ticket") != oid:
		w.WriteHeader(http.StatusForbidden)
	case isDownload:
		_, _ = io.WriteString(w, repo.objects[oid])
	default:
		r.URL.Path = "/.git" + m[2]
		backend := cgi.Handler{Path: must(exec.LookPath("git")), Args: []string{"http-backend"}, Stderr: io.Discard,
			Env: []string{"GIT_PROJECT_ROOT=" + filepath.Clean(repo.Dir), "GIT_HTTP_EXPORT_ALL=1"}}
		backend.ServeHTTP(w, r)
	}
}

func (f *forge) batch(w http.ResponseWriter, r *http.Request, name string) {
	var request struct {
		Operation string
		Transfers []string
		Objects   []struct {
			OID  string
			Size int
		}
	}
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	switch {
	case r.Method != http.MethodPost || r.Header.Get("Accept") != lfsType || r.Header.Get("Content-Type") != lfsType:
		w.WriteHeader(http.StatusNotAcceptable)
		return
	case decoder.Decode(&request) != nil || request.Operation != "download":
		w.WriteHeader(http.StatusUnprocessableEntity)
		return
	case len(request.Objects) > 100:
		w.WriteHeader(http.StatusRequestEntityTooLarge)
		return
	}
	var objects []string
	for _, o := range request.Objects {
		at, echo := f, ""
		if f.storage != nil {
			at, echo = f.storage, fmt.Sprintf(`, "Authorization": %q`, r.Header.Get("Authorization"))
		}
		answer := fmt.Sprintf(`"actions": {"download": {"href": "%s/objects/%s?signature=x", "header": {"Ticket": %[2]q%s}}}`, at.address(name), o.OID, echo)
		if _, has := at.repos[name].objects[o.OID]; !has {
			answer = `"error": {"code": 404, "message": "Object does not exist"}`
		}
		objects = append(objects, fmt.Sprintf(`{"oid": %q, "size": %d, %s}`, o.OID, o.Size, answer))
	}
	w.Header().Set("Content-Type", lfsType)
	fmt.Fprintf(w, `{"transfer": "basic", "objects": [%s]}`, strings.Join(objects, ","))
}
