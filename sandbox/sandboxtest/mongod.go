package sandboxtest

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// Mongod returns MongoDB's server: the one on PATH, or else conda-forge's, since Debian has none.
func Mongod(t testing.TB) string {
	t.Helper()
	if found, err := exec.LookPath("mongod"); err == nil {
		return found
	}
	if _, err := exec.LookPath("micromamba"); err != nil {
		t.Skip("needs mongod, or micromamba to install it")
	}
	dir := Installed(t, `micromamba create -y -q -p "$PWD/env" -c conda-forge "$@"`, "mongodb=7.0")
	return filepath.Join(dir, "env/bin/mongod")
}
