package remote

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Each completes "the address …".
var (
	errNotHTTPS = errors.New("is not https, ssh or relative")
	errNoParent = errors.New("is relative, and the repository has no https or ssh origin")
	errOddPath  = errors.New("does not have a plain host and path")
)

var (
	// scpStyle wants a user or a dot, so that file:x and ext::x are not hosts.
	scpStyle = regexp.MustCompile(`^(\w[\w.-]*@\w[\w.-]*|\w[\w-]*\.[\w.-]+):/?([^:]+)$`)
	hostName = regexp.MustCompile(`^[a-z0-9:][a-z0-9.:_-]*$`)
	// segment leaves out what a server might decode again, or take for a separator.
	segment = regexp.MustCompile(`^[^\x00-\x1f\x7f\\%;?#]+$`)
	user    = regexp.MustCompile(`//[^/]*@`)
)

func withoutUser(address string) string { return user.ReplaceAllString(address, "//") }

// resolve turns what the repository at parent wrote into an https address, or into
// one with the forge's own scheme and host. The forge may be nil.
func resolve(forge *url.URL, parent, written string) (*url.URL, error) {
	if strings.HasPrefix(written, "./") || strings.HasPrefix(written, "../") {
		return relative(parent, written)
	}
	if m := scpStyle.FindStringSubmatch(written); m != nil {
		written = "ssh://" + m[1] + "/" + m[2]
	}
	u, err := url.Parse(written)
	if err != nil {
		return nil, errNotHTTPS
	}
	u.Host = strings.ToLower(u.Host)
	switch {
	case u.Scheme == "ssh" && forge != nil && u.Hostname() == forge.Hostname():
		u.Scheme, u.Host = forge.Scheme, forge.Host
	case u.Scheme == "ssh":
		u.Scheme, u.Host = "https", strings.TrimSuffix(u.Host, ":"+u.Port())
	case u.Scheme != "https" && !sameHost(u, forge):
		return nil, errNotHTTPS
	}
	return plain(u)
}

// relative follows git: the parent's address counts as a folder.
func relative(parent, written string) (*url.URL, error) {
	u, err := url.Parse(parent)
	if parent == "" || err != nil {
		return nil, errNoParent
	}
	for {
		if rest, up := strings.CutPrefix(written, "../"); up && u.Path != "" {
			u.Path, written = u.Path[:strings.LastIndexByte(u.Path, '/')], rest
		} else if rest, here := strings.CutPrefix(written, "./"); here {
			written = rest
		} else {
			break
		}
	}
	rest, err := url.PathUnescape(written)
	if err != nil {
		return nil, errOddPath
	}
	u.Path += "/" + rest
	return plain(u)
}

// plain spells an address one way, so that two that are equal as text lead to the
// same repository. It drops any user and password.
func plain(u *url.URL) (*url.URL, error) {
	path := strings.TrimSuffix(u.Path, "/")
	odd := func(s string) bool { return !segment.MatchString(s) || strings.Trim(s, ". ") == "" }
	if !hostName.MatchString(u.Hostname()) || u.RawQuery != "" || u.Fragment != "" || slices.ContainsFunc(strings.Split(path, "/")[1:], odd) {
		return nil, errOddPath
	}
	return &url.URL{Scheme: u.Scheme, Host: hostOf(u), Path: path}, nil
}

// trusted reads an address that the operator or the forge gave, which may be http.
// It returns nil for one that cannot be fetched, such as a folder.
func trusted(address string) *url.URL {
	var forge *url.URL
	if u, err := url.Parse(address); err == nil && u.Scheme == "http" {
		forge = u
	}
	u, _ := resolve(forge, "", address)
	return u
}

func hostOf(u *url.URL) string {
	usual := map[string]string{"https": ":443", "http": ":80"}
	return strings.TrimSuffix(strings.ToLower(u.Host), usual[u.Scheme])
}

func sameHost(u, forge *url.URL) bool {
	return forge != nil && u.Scheme == forge.Scheme && hostOf(u) == hostOf(forge)
}

// lfsServer is where git-lfs looks for a repository's objects, unless told otherwise.
func lfsServer(repository string) string {
	return strings.TrimSuffix(repository, ".git") + ".git/info/lfs"
}
