package image

import (
	"archive/tar"
	"maps"
	"path"
	"slices"
	"strings"
)

// The official Python images delete the standard library's bytecode. A guest's user could not
// write it back, and every process would compile its imports anew. So that library's __pycache__
// folders are open to all, and the world keeps what its setup compiles.
const (
	pythonLibrary = "usr/local/lib/python3"
	pycache       = "__pycache__"
	openToAll     = 0o1777
)

// bytecodeFolders notes, for each __pycache__ that Python would use, whether the image lacks it.
type bytecodeFolders map[string]bool

// open takes note of an entry, and opens it if it is such a folder.
func (b bytecodeFolders) open(h *tar.Header) {
	if !strings.HasPrefix(h.Name, pythonLibrary) {
		return
	}
	beside := path.Join(path.Dir(h.Name), pycache)
	if h.Name == beside {
		b[beside] = false
		if h.Typeflag == tar.TypeDir {
			h.Mode = openToAll
		}
	} else if _, known := b[beside]; !known && path.Ext(h.Name) == ".py" {
		b[beside] = true
	}
}

// lacking lists the folders to add.
func (b bytecodeFolders) lacking() (folders []*tar.Header) {
	for _, name := range slices.Sorted(maps.Keys(b)) {
		if b[name] {
			folders = append(folders, &tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: openToAll, Format: tar.FormatGNU})
		}
	}
	return folders
}
