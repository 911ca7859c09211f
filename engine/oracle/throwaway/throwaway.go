// Package throwaway gives native checkers a guest that is used once.
package throwaway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"time"

	"certus/config"
	"certus/sandbox/lifecycle"
	"certus/sandbox/twin"
	"certus/sandbox/world"
)

const (
	// The files are root's, so the checker's user can only read them.
	folder    = "/opt/certus-checker"
	timeLimit = 5 * time.Minute
	maxOutput = 16 << 20
	// The world holds Debian's packages and no repository's code, so all share it.
	trustDomain = "certus:checkers"
)

// Guests forks them from a provider's worlds.
type Guests struct{ Provider *world.Provider }

// Throwaway runs a command in a fresh guest, as cage.Guests describes.
func (g Guests) Throwaway(ctx context.Context, packages []string, files map[string][]byte, command string) ([]byte, error) {
	env, err := config.ParseEnv("a checker's environment", []byte("image: {debian: bookworm}"))
	if err != nil {
		return nil, err
	}
	env.Image.Packages = packages
	ignore := func(lifecycle.Event) {}
	w, err := g.Provider.World(ctx, world.Recipe{Env: env, TrustDomain: trustDomain, Fork: true}, ignore)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	placed := map[string][]byte{}
	for name, data := range files {
		placed[path.Join(folder, name)] = data
	}
	guest := twin.New(w, twin.Launch{Side: lifecycle.Head, Tools: twin.Tools{Files: placed}, Emit: ignore})
	defer guest.Destroy()
	if err := guest.Boot(ctx); err != nil {
		return nil, err
	}
	guest.Drive()
	defer guest.Collect()
	ctx, cancel := context.WithTimeout(ctx, guest.Patience(timeLimit))
	defer cancel()
	var stdout bounded
	exit, err := guest.Exec(ctx, twin.Command{Run: "cd " + folder + " && " + command}, &stdout, io.Discard)
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("its supervisor exited with %d", exit.Code)
	}
	return stdout.kept.Bytes(), err
}

type bounded struct{ kept bytes.Buffer }

func (b *bounded) Write(p []byte) (int, error) {
	if b.kept.Len()+len(p) > maxOutput {
		return 0, errors.New("the guest printed too much")
	}
	return b.kept.Write(p)
}
