package scaffold

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Index is the Python libraries of one Debian release.
type Index struct {
	// versions holds upstream versions by binary package.
	versions map[string]string
	// bySource lists the python3- packages built from each source package, and
	// providers the package behind each virtual name.
	bySource  map[string][]string
	providers map[string]string
	// recommends lists the python3- packages that each package can use but does not need.
	recommends map[string][]string
}

var pythonPackage = regexp.MustCompile(`(?:^|, )(python3-[\w.+-]+)`)

// ParseIndex reads stanzas in the format of apt's Packages files.
func ParseIndex(packages string) *Index {
	index := &Index{map[string]string{}, map[string][]string{}, map[string]string{}, map[string][]string{}}
	for stanza := range strings.SplitSeq(packages, "\n\n") {
		value := func(key string) string {
			_, rest, _ := strings.Cut("\n"+stanza, "\n"+key+": ")
			line, _, _ := strings.Cut(rest, "\n")
			return line
		}
		if !strings.Contains(stanza, "python3") {
			continue
		}
		name, version := value("Package"), value("Version")
		if _, upstream, hasEpoch := strings.Cut(version, ":"); hasEpoch {
			version = upstream
		}
		index.versions[name] = versionNumber.FindString(version)
		if source, _, _ := strings.Cut(value("Source"), " "); strings.HasPrefix(name, "python3-") {
			index.bySource[source] = append(index.bySource[source], name)
		}
		for _, match := range pythonPackage.FindAllStringSubmatch(value("Recommends"), -1) {
			index.recommends[name] = append(index.recommends[name], match[1])
		}
		for provided := range strings.SplitSeq(value("Provides"), ", ") {
			provided, _, _ = strings.Cut(provided, " ")
			index.providers[provided] = name
		}
	}
	return index
}

// find returns Debian's package for a normalised PyPI name, or "".
func (x *Index) find(name string) string {
	name = strings.TrimSuffix(name, "-binary")
	if known := irregularPackage(name); x.versions[known] != "" {
		return known
	}
	bare := strings.TrimPrefix(name, "python-")
	for _, spelling := range []string{name, bare, strings.ReplaceAll(bare, "-", "."), strings.ReplaceAll(bare, "-", "")} {
		if x.versions["python3-"+spelling] != "" {
			return "python3-" + spelling
		}
		if provider := x.providers["python3-"+spelling]; provider != "" {
			return provider
		}
	}
	// Debian names a binary package for its module and a source package for its
	// project. Of a source's packages, the library has the shortest name.
	best := ""
	for _, candidate := range append(x.bySource[name], x.bySource["python-"+name]...) {
		if best == "" || len(candidate) < len(best) {
			best = candidate
		}
	}
	return best
}

// extras returns what a package needs for a requirement's extras. An extra is most
// often named for the library that it adds; any other is among those recommended.
func (x *Index) extras(name string, extras []string) (packages []string) {
	for _, extra := range extras {
		if extra == "crypto" {
			extra = "cryptography"
		}
		if library := x.find(normalise(extra)); library != "" {
			packages = append(packages, library)
		} else {
			packages = append(packages, x.recommends[name]...)
		}
	}
	return slices.DeleteFunc(packages, func(name string) bool { return x.versions[name] == "" })
}

// irregularPackage covers the names that follow neither of Debian's rules.
func irregularPackage(name string) string {
	return map[string]string{
		"attrs": "python3-attr", "cython": "cython3", "django-filter": "python3-django-filters", "flit-core": "flit",
		"gitpython": "python3-git", "gunicorn": "gunicorn", "mysqlclient": "python3-mysqldb",
		"pycryptodomex": "python3-pycryptodome", "pysocks": "python3-socks", "pytz": "python3-tz",
		"msgpack-python": "python3-msgpack", "python-memcached": "python3-memcache",
		"pytest-freezer": "python3-pytest-freezegun", "pyzmq": "python3-zmq", "uvicorn": "uvicorn",
	}[name]
}

// debianMirror is where this host gets Debian's own packages.
func debianMirror(ctx context.Context) (string, error) {
	uris, err := exec.CommandContext(ctx, "apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)", "Component: main").Output()
	if err != nil {
		return "", fmt.Errorf("apt-get: %w", err)
	}
	if mirror := regexp.MustCompile(`(?m)^\S+(//[^/]+/debian|/mirrors/debian\.list)/?$`).Find(uris); mirror != nil {
		return string(mirror), nil
	}
	return "", errors.New("none of apt's sources is a Debian mirror")
}

// AptIndex has apt fetch a release's package list into the folder cache, apart
// from the host's own state, and reads it.
func AptIndex(ctx context.Context, cache, release string) (*Index, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	dir := filepath.Join(cache, "apt", release)
	if err := os.MkdirAll(filepath.Join(dir, "lists", "partial"), 0o755); err != nil {
		return nil, err
	}
	mirror, err := debianMirror(ctx)
	if err != nil {
		return nil, err
	}
	source := "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] " + mirror + " " + release + " main\n"
	if err := os.WriteFile(filepath.Join(dir, "sources.list"), []byte(source), 0o644); err != nil {
		return nil, err
	}
	apt := func(program string, args ...string) (string, error) {
		var stderr bytes.Buffer
		cmd := exec.CommandContext(ctx, program, append([]string{
			"-o", "Dir::Etc::SourceList=" + dir + "/sources.list", "-o", "Dir::Etc::SourceParts=-",
			"-o", "Dir::State::Lists=" + dir + "/lists", "-o", "Dir::State::status=/dev/null",
			"-o", "Dir::Cache=" + dir, "-o", "Acquire::Languages=none",
		}, args...)...)
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		if err != nil {
			return "", fmt.Errorf("%s: %w: %.200s", program, err, strings.TrimSpace(stderr.String()))
		}
		return string(out), nil
	}
	if _, err := apt("apt-get", "-qq", "--error-on=any", "update"); err != nil {
		return nil, err
	}
	packages, err := apt("apt-cache", "dumpavail")
	if err != nil {
		return nil, err
	}
	return ParseIndex(packages), nil
}
