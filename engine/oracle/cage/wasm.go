package cage

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"testing/fstest"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"certus/engine/oracle/admit"
	"certus/engine/oracle/builtin"
	"certus/engine/record"
)

// MaxWasmMemory is the ceiling on a WebAssembly checker's memory.
const MaxWasmMemory = 256 << 20

// frozenAt is the time that every checker sees: the start of 2000, in UTC.
const frozenAt = 946684800

// loadModule prepares a module inside the cage, whose ceiling on time it shares.
func loadModule(ctx context.Context, module *record.Blob, blobs record.Blobs) (func(builtin.Case) builtin.Output, error) {
	if module == nil {
		return nil, errors.New("the checker was never compiled")
	}
	binary, err := record.ReadBlob(blobs, *module)
	if err != nil {
		return nil, err
	}
	runtime := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfigInterpreter().WithMemoryLimitPages(MaxWasmMemory>>16))
	wasi_snapshot_preview1.MustInstantiate(ctx, runtime)
	compiled, err := runtime.CompileModule(ctx, binary)
	return func(c builtin.Case) builtin.Output {
		files := fstest.MapFS{}
		for name, data := range c {
			files[name] = &fstest.MapFile{Data: data, Mode: 0o444}
		}
		stdout, stderr := &capped{limit: builtin.MaxOutput + 1}, &capped{limit: 200}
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
			return builtin.Output{Failure: strings.TrimSuffix("crashed: "+line, ": ")}
		}
		_ = instance.Close(ctx) // it has exited, and holds only memory
		return builtin.Output{Stdout: []byte(stdout.String())}
	}, err
}
