//go:build long

package engine_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"certus/engine/enginetest"
	"certus/engine/record"
)

func TestSetupInstallsFromTheRegistry(t *testing.T) {
	const manifest = `{"name": "app", "dependencies": {"is-number": "7.0.0"}}`
	dir := t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, "package.json"), []byte(manifest), 0o600))
	must(exec.Command("npm", "install", "--package-lock-only", "--prefix", dir).Output())
	s := scenario{
		env:  "image: {debian: trixie, packages: [nodejs, npm]}\nsetup: {inputs: [package*.json], run: [npm ci --no-audit]}\n",
		base: files{"package.json": manifest, "package-lock.json": string(must(os.ReadFile(filepath.Join(dir, "package-lock.json"))))},
		claim: `claim: The dependency is there
plan: [{id: read, exec: {run: "cat greeting.txt; node -p \"require('is-number')(5)\""}}]
obligations: [{id: new, expect: [{observe: read.stdout, equals: "newtrue\n"}]}]
`}
	s.req.Repository = dir // A world of its own, so that setup really runs.
	r := s.prove(t, enginetest.Engine(t), record.Verified)
	if !slices.ContainsFunc(r.Run.Entries, func(e record.Entry) bool { return e.Egress != nil && e.Egress.Allowed }) {
		t.Error("no connection was recorded")
	}
}
