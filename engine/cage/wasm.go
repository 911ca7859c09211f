package cage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing/fstest"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"certus/engine/admit"
	"certus/engine/oracle"
	"certus/engine/record"
)

// Limits on a WebAssembly checker.
const (
	MaxWasmMemory = 256 << 20
	maxModule     = 32 << 20
	buildLimit    = 10 * time.Minute
	// frozenAt is the time that every checker sees: the start of 2000, in UTC.
	frozenAt = 946684800
)

// BuildGo compiles a checker to WebAssembly with the Go on this machine's PATH.
// The compiler is caged too, with only its own files and cache. A *StoppedError
// is the source's fault.
func BuildGo(ctx context.Context, source, cache string) ([]byte, error) {
	locate := exec.CommandContext(ctx, "go", "env", "GOROOT")
	locate.Dir = "/"
	out, err := locate.Output()
	if err != nil {
		return nil, fmt.Errorf("a Go checker needs the go command on the PATH of Certus: %w", err)
	}
	root := strings.TrimSpace(string(out))
	dir, err := os.MkdirTemp("", "certus-checker-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := errors.Join(os.MkdirAll(cache, 0o700), os.WriteFile(filepath.Join(dir, "checker.go"), []byte(source), 0o600)); err != nil {
		return nil, err
	}
	// One at a time: on a cold cache, each would compile the standard library.
	turn, err := os.Open(cache)
	if err != nil {
		return nil, err
	}
	defer turn.Close()
	for errors.Is(syscall.Flock(int(turn.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) && ctx.Err() == nil {
		time.Sleep(50 * time.Millisecond)
	}
	// Debian's GOROOT links into /usr/share, and prlimit is in /usr/bin.
	mounts := []string{
		"--ro-bind", "/usr", "/usr", "--ro-bind", root, root, "--bind", cache, "/cache", "--bind", dir, "/src",
		"--tmpfs", "/tmp", "--dev", "/dev",
	}
	env := []string{
		"GOROOT=" + root, "GOOS=wasip1", "GOARCH=wasm", "GOCACHE=/cache", "GOPATH=/tmp/go",
		"GOTOOLCHAIN=local", "GOPROXY=off", "GOENV=off", "CGO_ENABLED=0",
	}
	stderr, err := confine(ctx, buildLimit, mounts, env, "/usr/bin/prlimit", fmt.Sprintf("--data=%d", 2*MaxMemory),
		fmt.Sprintf("--cpu=%.0f", 2*DefaultCPU.Seconds()), fmt.Sprintf("--fsize=%d", MaxResult),
		filepath.Join(root, "bin", "go"), "build", "-C", "/src", "-trimpath", "-ldflags=-s -w -buildid=", "-o", "checker.wasm", "checker.go")
	if stopped, ok := errors.AsType[*StoppedError](err); ok {
		complaint := strings.TrimPrefix(stderr, "# command-line-arguments\n")
		stopped.Why = fmt.Sprintf("the checker does not compile: %.500s", strings.Join(strings.Fields(complaint), " "))
	}
	if err != nil {
		return nil, err
	}
	module, err := os.ReadFile(filepath.Join(dir, "checker.wasm"))
	if len(module) > maxModule {
		return nil, &StoppedError{fmt.Sprintf("the checker compiles to %d bytes, and the limit is %d", len(module), maxModule)}
	}
	return module, err
}

// loadModule prepares a module inside the cage, whose ceiling on time it shares.
func loadModule(ctx context.Context, module *record.Blob, blobs record.Blobs) (func(oracle.Case) oracle.Output, error) {
	if module == nil {
		return nil, errors.New("the checker was never compiled")
	}
	file, err := blobs.Open(*module)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	binary, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	runtime := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfigInterpreter().WithMemoryLimitPages(MaxWasmMemory>>16))
	wasi_snapshot_preview1.MustInstantiate(ctx, runtime)
	compiled, err := runtime.CompileModule(ctx, binary)
	return func(c oracle.Case) oracle.Output {
		files := fstest.MapFS{}
		for name, data := range c {
			files[name] = &fstest.MapFile{Data: data, Mode: 0o444}
		}
		stdout, stderr := &capped{limit: oracle.MaxOutput + 1}, &capped{limit: 200}
		settings := wazero.NewModuleConfig().WithName("").WithArgs("checker").WithStdout(stdout).WithStderr(stderr).
			WithFSConfig(wazero.NewFSConfig().WithFSMount(files, "/")).WithRandSource(rand.NewChaCha8([32]byte{})).
			WithWalltime(func() (int64, int32) { return frozenAt, 0 }, 1).WithNanotime(func() int64 { return 1 }, 1)
		for _, variable := range admit.Environment() {
			name, value, _ := strings.Cut(variable, "=")
			settings = settings.WithEnv(name, value)
		}
		instance, err := runtime.InstantiateModule(ctx, compiled, settings)
		if err != nil {
			line, _, _ := strings.Cut(stderr.String(), "\n")
			return oracle.Output{Failure: strings.TrimSuffix("crashed: "+line, ": ")}
		}
		_ = instance.Close(ctx) // it has exited, and holds only memory
		return oracle.Output{Stdout: []byte(stdout.String())}
	}, err
}
