package ledger

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// paths lists the files that make up a sealed run, the verdicts last. It
// leaves out artifacts that were collected.
func (s *Stored) paths() []string {
	var paths []string
	for _, e := range s.Run.Entries {
		if e.Artifact != nil && sha256Text.MatchString(e.Artifact.SHA256) {
			paths = append(paths, artifactsDir+"/"+e.Artifact.SHA256)
		}
	}
	slices.Sort(paths)
	paths = slices.DeleteFunc(slices.Compact(paths), func(path string) bool {
		_, err := fs.Stat(s.files, path)
		return errors.Is(err, fs.ErrNotExist)
	})
	for _, seal := range s.Seals {
		paths = append(paths, keysDir+"/"+seal.Key.ID()+".pub")
	}
	slices.Sort(paths)
	paths = append(slices.Compact(paths), entriesFile, leavesFile)
	for _, seal := range s.Seals {
		paths = append(paths, seal.File())
	}
	return paths
}

// Export writes a sealed run as a zip archive, which Read takes through a
// zip.Reader. The same run always gives the same bytes.
func (s *Stored) Export(w io.Writer) error {
	if err := s.Sealed(); err != nil {
		return err
	}
	archive := zip.NewWriter(w)
	for _, path := range s.paths() {
		member, err := archive.CreateHeader(&zip.FileHeader{Name: path, Method: zip.Deflate, Modified: s.Run.Header.Started})
		if err != nil {
			return err
		}
		if err := s.copyFile(member, path); err != nil {
			return err
		}
	}
	return archive.Close()
}

func (s *Stored) copyFile(w io.Writer, path string) error {
	f, err := s.files.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(w, f)
	return err
}

// Import copies in a sealed run that was read from elsewhere, or the verdicts
// that the folder's own copy lacks. It does not trust the run's keys.
func (f *Folder) Import(run *Stored) error {
	id := run.Run.Header.Run
	if len(run.Seals) == 0 || !runID.MatchString(id) {
		return fmt.Errorf("import run %q: it is not a sealed run", id)
	}
	dir := filepath.Join(f.runs, id)
	own, err := readSeals(os.DirFS(dir))
	if err != nil {
		return fmt.Errorf("import run %s: %w", id, err)
	}
	if n := min(len(own), len(run.Seals)); n > 0 && own[n-1].digest != run.Seals[n-1].digest {
		return fmt.Errorf("import run %s: the store holds a different %s", id, sealFile(n))
	}
	for _, path := range run.paths() {
		target := filepath.Join(dir, path)
		if _, err := os.Stat(target); len(own) > 0 && !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := publishFrom(target, func(w io.Writer) error { return run.copyFile(w, path) }, os.Rename); err != nil {
			return fmt.Errorf("import run %s: %w", id, err)
		}
	}
	return nil
}
