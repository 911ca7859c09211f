package change

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"certus/engine/record"
)

const (
	lfsConfig       = ".lfsconfig"
	maxPointerBytes = 1024
	// attributeTime bounds the matching of hostile patterns.
	attributeTime = time.Minute
)

// Pointer names a Git LFS object.
type Pointer struct {
	// OID is the content's SHA-256, in hexadecimal.
	OID  string
	Size int64
	// extended marks an object that a program of the author's must first decode.
	extended bool
}

var pointerText = regexp.MustCompile(`^version https://(?:git-lfs|hawser)\.github\.com/spec/v1\r?\n((?:ext-.*\n)*)oid sha256:([0-9a-f]{64})\r?\nsize (\d{1,18})\s*$`)

func parsePointer(text []byte) (Pointer, bool) {
	m := pointerText.FindSubmatch(text)
	if m == nil {
		return Pointer{}, false
	}
	size, err := strconv.ParseInt(string(m[3]), 10, 64)
	return Pointer{OID: string(m[2]), Size: size, extended: len(m[1]) > 0}, err == nil
}

// Copy writes the object from r to w, and fails if r holds anything else.
func (p Pointer) Copy(w io.Writer, r io.Reader) error {
	hash := sha256.New()
	n, err := io.Copy(io.MultiWriter(w, hash), io.LimitReader(r, p.Size+1))
	if err == nil && (n != p.Size || fmt.Sprintf("%x", hash.Sum(nil)) != p.OID) {
		return errors.New("the object does not have the hash and size that its pointer gives")
	}
	return err
}

// In returns the object's file in a folder laid out as git-lfs does it.
func (p Pointer) In(store string) string { return filepath.Join(store, p.OID[:2], p.OID[2:4], p.OID) }

// IsAt reports whether the file is the object.
func (p Pointer) IsAt(file string) bool {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() != p.Size {
		return false
	}
	f, err := os.Open(file)
	if err != nil {
		return false
	}
	defer f.Close()
	return p.Copy(io.Discard, f) == nil
}

// wantedFrom is one object as asked of one server.
type wantedFrom struct {
	Pointer
	Remote
}

// replacePointers puts a part's LFS objects into the whole tree.
func (s *Supplier) replacePointers(ctx context.Context, c *checkout, p part, whole *Tree) {
	pointers, err := s.pointersOf(ctx, p.tree)
	if err != nil {
		c.lack(path.Join(p.path, ".gitattributes"), record.LFSObject, err)
	}
	if len(pointers) == 0 {
		return
	}
	from, refused := s.lfsSource(ctx, p)
	var names []string
	absent := map[Pointer]bool{}
	for _, name := range slices.Sorted(maps.Keys(pointers)) {
		pointer := pointers[name]
		err := errors.New("it needs an extension of git-lfs")
		if !pointer.extended {
			err = c.admit(0, pointer.Size)
		}
		if err != nil {
			c.lack(path.Join(p.path, name), record.LFSObject, err)
			continue
		}
		names = append(names, name)
		if !s.haveObject(p.local, pointer) && s.refusals[wantedFrom{pointer, from}] == nil {
			absent[pointer] = true
		}
	}
	if refused == nil && len(absent) > 0 {
		s.fetchObjects(ctx, from, slices.SortedFunc(maps.Keys(absent), func(a, b Pointer) int { return cmp.Compare(a.OID, b.OID) }))
	}
	for _, name := range names {
		pointer, at := pointers[name], path.Join(p.path, name)
		if file := s.objects[pointer]; file != "" {
			whole.entries[at] = entry{mode: p.tree.entries[name].mode, id: "lfs:" + pointer.OID, size: pointer.Size, repo: p.tree.repo, file: file}
		} else {
			c.lack(at, record.LFSObject, cmp.Or(refused, s.refusals[wantedFrom{pointer, from}]))
		}
	}
}

func (s *Supplier) haveObject(local clone, pointer Pointer) bool {
	for _, dir := range local.gitDirs {
		if file := pointer.In(filepath.Join(dir, "lfs", "objects")); s.objects[pointer] == "" && pointer.IsAt(file) {
			s.objects[pointer] = file
		}
	}
	return s.objects[pointer] != ""
}

func (s *Supplier) fetchObjects(ctx context.Context, from Remote, wanted []Pointer) {
	for i, got := range s.fetcher.Objects(ctx, from, wanted) {
		if got.Err != nil {
			s.refusals[wantedFrom{wanted[i], from}] = got.Err
		} else {
			s.objects[wanted[i]] = got.File
		}
	}
}

// lfsSource says where a part's objects are fetched from.
func (s *Supplier) lfsSource(ctx context.Context, p part) (Remote, error) {
	settings, err := p.tree.settings(ctx, lfsConfig)
	if err != nil {
		return Remote{}, err
	}
	written := cmp.Or(settings["lfs.url"], settings["remote.origin.lfsurl"])
	if written == "" {
		return Remote{Address: p.address, Known: s.known[p.address]}, p.refused
	}
	server, err := s.resolve(ctx, p, written)
	if err != nil {
		return Remote{}, fmt.Errorf("%s: %w", lfsConfig, err)
	}
	return Remote{LFS: server, Known: s.known[server]}, nil
}

// pointersOf returns, by path, the files that a checkout would replace. A pointer
// without the attribute filter=lfs is ordinary text, such as a test's data.
func (s *Supplier) pointersOf(ctx context.Context, t *Tree) (map[string]Pointer, error) {
	return remember(s.pointers, t, func() (map[string]Pointer, error) {
		names, err := t.filteredByLFS(ctx)
		if err != nil {
			return nil, err
		}
		pointers := map[string]Pointer{}
		for _, name := range names {
			text, err := t.Read(name)
			if err != nil {
				return nil, err
			}
			if pointer, ok := parsePointer(text); ok {
				pointers[name] = pointer
			}
		}
		return pointers, nil
	})
}

// filteredByLFS returns the files small enough to be pointers that have filter=lfs.
func (t *Tree) filteredByLFS(ctx context.Context) ([]string, error) {
	if !slices.ContainsFunc(t.paths, func(name string) bool { return path.Base(name) == ".gitattributes" }) {
		return nil, nil
	}
	var small strings.Builder
	for _, name := range t.paths {
		if e := t.entries[name]; e.mode != modeSymlink && e.size < maxPointerBytes {
			small.WriteString(name + "\x00")
		}
	}
	ctx, cancel := context.WithTimeout(ctx, attributeTime)
	defer cancel()
	indexed := t.repo.ours.with("GIT_INDEX_FILE=" + filepath.Join(t.repo.scratch.Path, "index-"+t.Commit))
	if _, err := indexed.text(ctx, "read-tree", t.Commit); err != nil {
		return nil, err
	}
	out, err := indexed.reading(small.String()).output(ctx, 2*maxListingBytes, "check-attr", "--cached", "--stdin", "-z", "filter")
	if err != nil {
		return nil, fmt.Errorf("reading attributes: %w", err)
	}
	var names []string
	for f := strings.Split(string(out), "\x00"); len(f) > 3; f = f[3:] {
		if f[2] == "lfs" {
			names = append(names, f[0])
		}
	}
	return names, nil
}
