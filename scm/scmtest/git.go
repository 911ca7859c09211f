package scmtest

import (
	"bytes"
	"io"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	gitPath = regexp.MustCompile(`^/(.+?)(?:\.git)?(/info/refs|/git-upload-pack)$`)
	hunk    = regexp.MustCompile(`(?m)^@@ -\S+ \+(\d+)(?:,(\d+))? @@`)
)

func (w *World) dir(repository string) string { return filepath.Join(w.root, repository+".git") }

// git remembers what it has read until the next write, since starting git for
// each API request would take most of a test's time.
func (w *World) git(repository string, args ...string) (string, error) {
	key := repository + " " + strings.Join(args, " ")
	if out, ok := w.reads.Load(key); ok {
		return out.(string), nil
	}
	cmd := exec.Command("git", append([]string{"--git-dir", w.dir(repository)}, args...)...)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull)
	raw, err := cmd.CombinedOutput()
	out := strings.TrimSpace(string(raw))
	if !slices.Contains([]string{"rev-parse", "merge-base", "diff"}, args[0]) {
		w.reads.Clear()
	} else if err == nil {
		w.reads.Store(key, out)
	}
	return out, err
}

// Git runs git in Repository or Fork, and returns its output.
func (w *World) Git(repository string, args ...string) string {
	out, err := w.git(repository, args...)
	if err != nil {
		w.T.Errorf("git %v: %v: %s", args, err, out)
	}
	return out
}

// Commit returns the full hash of a revision, or nothing if there is none.
func (w *World) Commit(repository, revision string) string {
	out, err := w.git(repository, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	if err != nil {
		return ""
	}
	return out
}

// Import implements Forge.
func (w *World) Import(gitDir string) {
	w.Lock()
	defer w.Unlock()
	w.Git(Repository, "fetch", "--quiet", gitDir, "+refs/heads/*:refs/heads/*")
}

// MergeCommit makes the commit that merging the pull request would give.
func (w *World) MergeCommit(p *Pull) string {
	tree := w.Git(Repository, "merge-tree", "--write-tree", p.Target, p.Head())
	return w.Git(Repository, "-c", "user.name=forge", "-c", "user.email=forge@example.com",
		"commit-tree", "-m", "Merge "+p.Branch, "-p", p.Target, "-p", p.Head(), tree)
}

// Adds reports whether the pull request adds that line of that file.
func (w *World) Adds(p *Pull, path string, line int) bool {
	diff := w.Git(Repository, "diff", "--unified=0", p.Target+"..."+p.Head(), "--", path)
	for _, m := range hunk.FindAllStringSubmatch(diff, -1) {
		first, _ := strconv.Atoi(m[1])
		count, err := strconv.Atoi(m[2])
		if err != nil {
			count = 1
		}
		if first <= line && line < first+count {
			return true
		}
	}
	return false
}

// serveGit answers a request of git's smart protocol, and reports whether it was one.
func (w *World) serveGit(rw http.ResponseWriter, r *http.Request, body []byte) bool {
	m := gitPath.FindStringSubmatch(r.URL.Path)
	if m == nil {
		return false
	}
	user, password, _ := r.BasicAuth()
	w.Lock()
	repository := w.dialect.Clone(m[1], user, password)
	w.Unlock()
	if repository == "" {
		rw.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		http.Error(rw, "authentication failed", http.StatusUnauthorized)
		return true
	}
	program, err := exec.LookPath("git")
	if err != nil {
		w.T.Error(err)
	}
	// CGI takes no chunked body.
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	r.URL.Path = "/" + repository + ".git" + m[2]
	backend := cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + w.root, "GIT_HTTP_EXPORT_ALL=1"}}
	backend.ServeHTTP(rw, r)
	return true
}
