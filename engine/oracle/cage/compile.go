package cage

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"certus/sandbox/scratch"
	"certus/sandbox/snapshot"
)

// Limits on compiling a checker.
const (
	maxModule  = 32 << 20
	buildLimit = 10 * time.Minute
)

// BuildGo compiles a checker to WebAssembly with the Go on this machine's PATH.
// The compiler is caged too, with only its own files and cache. A *StoppedError
// is the source's fault.
func BuildGo(ctx context.Context, source string, cache snapshot.Cache) ([]byte, error) {
	locate := exec.CommandContext(ctx, "go", "env", "GOROOT")
	locate.Dir = "/"
	out, err := locate.Output()
	if err != nil {
		return nil, fmt.Errorf("a Go checker needs the go command on the PATH of Certus: %w", err)
	}
	root := strings.TrimSpace(string(out))
	dir, err := scratch.New()
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	if err := os.WriteFile(filepath.Join(dir.Path, "checker.go"), []byte(source), 0o600); err != nil {
		return nil, err
	}
	// One at a time: on a cold cache, each would compile the standard library.
	compiler, err := cache.Compiler(ctx)
	if err != nil {
		return nil, err
	}
	defer compiler.Release()
	// Debian's GOROOT links into /usr/share, and prlimit is in /usr/bin.
	mounts := []string{
		"--ro-bind", "/usr", "/usr", "--ro-bind", root, root, "--bind", compiler.Dir, "/cache", "--bind", dir.Path, "/src",
		"--tmpfs", "/tmp", "--dev", "/dev",
	}
	env := []string{
		"GOROOT=" + root, "GOOS=wasip1", "GOARCH=wasm", "GOCACHE=/cache", "GOPATH=/tmp/go",
		"GOTOOLCHAIN=local", "GOPROXY=off", "GOENV=off", "CGO_ENABLED=0",
	}
	stderr, err := cell{mounts: mounts, env: env, limit: buildLimit}.run(ctx, "/usr/bin/prlimit", fmt.Sprintf("--data=%d", 2*MaxMemory),
		fmt.Sprintf("--cpu=%.0f", 2*DefaultCPU.Seconds()), fmt.Sprintf("--fsize=%d", MaxResult),
		filepath.Join(root, "bin", "go"), "build", "-C", "/src", "-trimpath", "-ldflags=-s -w -buildid=", "-o", "checker.wasm", "checker.go")
	if stopped, ok := errors.AsType[*StoppedError](err); ok {
		complaint := strings.TrimPrefix(stderr, "# command-line-arguments\n")
		stopped.Why = fmt.Sprintf("the checker does not compile: %.500s", strings.Join(strings.Fields(complaint), " "))
	}
	if err != nil {
		return nil, err
	}
	module, err := os.ReadFile(filepath.Join(dir.Path, "checker.wasm"))
	if len(module) > maxModule {
		return nil, &StoppedError{fmt.Sprintf("the checker compiles to %d bytes, and the limit is %d", len(module), maxModule)}
	}
	return module, err
}
