package world

import (
	"context"
	"errors"

	"certus/sandbox/image"
	"certus/sandbox/lifecycle"
	"certus/sandbox/machine"
	"certus/sandbox/snapshot"
	"certus/sandbox/wire"
)

// StaleImage is a reference about which its registry could not be asked.
type StaleImage struct {
	Reference, Why string
	Line           int
}

// serverImage is the image that a datastore's server comes from.
type serverImage struct {
	datastore string
	tier      *snapshot.Tier
	env       []string
	mount     wire.Mount
}

func (w *World) openImage(ctx context.Context, emit func(lifecycle.Event)) (err error) {
	declared := w.recipe.Env.Image
	if declared.OCI != "" {
		w.image, w.imageEnv, err = w.pull(ctx, "image", declared.OCI, declared.Line, emit)
		return err
	}
	w.image, err = w.get(ctx, "image", []any{declared.Debian, w.packages()}, emit, func(dir string) error {
		return image.Debian(ctx, dir, declared.Debian, w.packages())
	})
	return err
}

func (w *World) openServers(ctx context.Context, emit func(lifecycle.Event)) error {
	for _, s := range w.datastores {
		if s.Image == "" {
			continue
		}
		tier, env, err := w.pull(ctx, "datastore-image", s.Image, s.Line, emit)
		if err != nil {
			return imageFailure{err, s.Line}
		}
		// Their disks follow the image's, the world's and the run's.
		device := "/dev/vd" + string(rune('d'+len(w.servers)))
		w.servers = append(w.servers, serverImage{s.Name, tier, env, wire.Mount{Device: device, Dir: s.ImageDir()}})
	}
	return nil
}

// imageFailure is about another image than the world's own.
type imageFailure struct {
	error
	line int
}

func (f imageFailure) Unwrap() error { return f.error }

// classify makes a boot failure of what kept the world from opening.
func (w *World) classify(ctx context.Context, err error) *lifecycle.BootFailure {
	line := w.recipe.Env.Image.Line
	if other, ok := errors.AsType[imageFailure](err); ok {
		line = other.line
	}
	return machine.Classify(ctx, err, lifecycle.ImageFailed, line)
}

// pull gives the tier of an image in a registry, and the image's environment.
func (w *World) pull(ctx context.Context, name, reference string, line int, emit func(lifecycle.Event)) (*snapshot.Tier, []string, error) {
	reference = w.provider.options.Mirror.Locate(reference)
	memo := w.provider.cache.Note(snapshot.References, snapshot.Digest([]any{reference, w.recipe.TrustDomain}))
	oci, err := image.ResolveOCI(ctx, reference, memo, w.provider.options.Egress.Transport(), w.credentials())
	if errors.Is(err, image.ErrRefused) {
		return nil, nil, lifecycle.Blocked(lifecycle.CredentialRefused, line, "%s", err)
	}
	if err != nil {
		return nil, nil, err
	}
	if oci.Stale != "" {
		w.StaleImages = append(w.StaleImages, StaleImage{reference, oci.Stale, line})
	}
	tier, err := w.get(ctx, name, []any{oci.Digest, w.recipe.TrustDomain, image.OCIFormat}, emit, func(dir string) error { return oci.Build(ctx, dir) })
	return tier, oci.Env, err
}
