package remote

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"certus/engine/change"
)

// maxClones bounds a chain of clones of clones.
const maxClones = 8

// Identity names the repository that a folder is a clone or work tree of: by its
// origin's address, or with none by where its git folder is.
func Identity(ctx context.Context, dir string) (name string, err error) {
	for range maxClones {
		repo, err := change.Open(ctx, dir)
		if err != nil && name != "" {
			break // its origin is gone, or is no folder
		} else if err != nil {
			return "", err
		}
		origin, err := repo.Origin(ctx)
		if name, err = filepath.Clean(strings.TrimSuffix(repo.GitFolder(), "/.git")), errors.Join(err, repo.Close()); err != nil {
			return "", err
		}
		if u := trusted(origin); u != nil {
			return u.Host + strings.TrimSuffix(u.Path, ".git"), nil
		}
		if dir = strings.TrimPrefix(origin, "file://"); !filepath.IsAbs(dir) {
			break
		}
	}
	return name, nil
}
