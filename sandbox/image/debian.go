package image

import (
	"context"
	"io"
	"path/filepath"
	"strings"
)

// RootFS is an image tier's root filesystem.
const RootFS = "root.squashfs"

// Debian builds a root filesystem from a Debian release. It holds Debian's
// packages and nothing else, so every trust domain may share it.
func Debian(ctx context.Context, dir, release string, packages []string) error {
	return pipe(func(w io.Writer) error {
		return mmdebstrap(ctx, w, release, "essential", append([]string{"ca-certificates", "netbase", "tzdata"}, packages...),
			"--dpkgopt=path-exclude=/usr/share/doc/*", "--dpkgopt=path-exclude=/usr/share/man/*",
			"--dpkgopt=path-include=/usr/share/man/man[1-9]", // Java's packages fail without the folders, in which they make links.
			"--dpkgopt=path-exclude=/usr/share/locale/*/*.mo", "--dpkgopt=force-unsafe-io")
	}, func(r io.Reader) error { return squash(ctx, r, dir) })
}

func mmdebstrap(ctx context.Context, tar io.Writer, release, variant string, packages []string, options ...string) error {
	args := append(options, "--variant="+variant, "--include="+strings.Join(packages, ","), "--architectures=amd64",
		"--format=tar", "--aptopt=Acquire::Retries \"3\"", "--", release, "-")
	return run(ctx, nil, tar, "mmdebstrap", args...)
}

// squash leaves the filesystem uncompressed: inflating is slow under emulation.
func squash(ctx context.Context, tar io.Reader, dir string) error {
	return run(ctx, tar, nil, "sqfstar", "-quiet", "-no-progress", "-noI", "-noD", "-noF", "-no-xattrs", "-no-duplicates",
		"-b", "32K", "-root-mode", "755", "-mem", "256M", filepath.Join(dir, RootFS))
}
