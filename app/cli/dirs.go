package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// dataDir holds runs and keys.
func dataDir() (string, error) { return xdgDir("CERTUS_DATA", "XDG_DATA_HOME", ".local/share") }

// cacheDir holds images and worlds.
func cacheDir() (string, error) { return xdgDir("CERTUS_CACHE", "XDG_CACHE_HOME", ".cache") }

func xdgDir(own, xdg, underHome string) (string, error) {
	if dir := os.Getenv(own); dir != "" {
		return filepath.Abs(dir)
	}
	if dir := os.Getenv(xdg); filepath.IsAbs(dir) {
		return filepath.Join(dir, "certus"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("set %s: %w", own, err)
	}
	return filepath.Join(home, underHome, "certus"), nil
}

func bothDirs() (data, cache string, err error) {
	data, err = dataDir()
	cache, cacheErr := cacheDir()
	return data, cache, errors.Join(err, cacheErr)
}
