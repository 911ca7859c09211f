package image

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

// MaxOCISize bounds an image's files, unpacked.
const MaxOCISize = 20 << 30

// OCIFormat changes whenever the same image would give a different root filesystem.
const OCIFormat = 2

// Build flattens the image's layers into a root filesystem.
func (o *OCI) Build(ctx context.Context, dir string) error {
	image, err := o.pull()
	if err != nil {
		return err
	}
	flat := mutate.Extract(gaugedImage{image, ctx})
	defer flat.Close()
	return pipe(func(w io.Writer) error { return sanitize(w, flat) }, func(r io.Reader) error { return squash(ctx, r, dir) })
}

// sanitize writes a hostile archive afresh, with only plain entries and fields.
// Hard links come last, since flattening can put one before its target.
func sanitize(w io.Writer, r io.Reader) error {
	in, out := tar.NewReader(r), tar.NewWriter(w)
	clean := func(name string) string { return strings.TrimPrefix(path.Clean("/"+name), "/") }
	var links []*tar.Header
	regular, bytecode, total := map[string]bool{}, bytecodeFolders{}, int64(0)
	for {
		h, err := in.Next()
		if err == io.EOF {
			break
		}
		if err != nil {
			return err
		}
		if total += h.Size + 512; total > MaxOCISize {
			return fmt.Errorf("the image unpacks to more than %d GiB", MaxOCISize>>30)
		}
		plain := &tar.Header{Typeflag: h.Typeflag, Name: clean(h.Name), Mode: h.Mode & 0o7777, Uid: h.Uid, Gid: h.Gid, ModTime: h.ModTime, Format: tar.FormatGNU}
		switch {
		case plain.Name == "":
			continue
		case h.Typeflag == tar.TypeLink:
			plain.Linkname = clean(h.Linkname)
			links = append(links, plain)
			continue
		case h.Typeflag == tar.TypeReg:
			plain.Size, regular[plain.Name] = h.Size, true
		case h.Typeflag == tar.TypeSymlink:
			plain.Linkname = h.Linkname
		case h.Typeflag != tar.TypeDir:
			continue
		}
		bytecode.open(plain)
		if err := out.WriteHeader(plain); err != nil {
			return err
		}
		if _, err := io.CopyN(out, in, plain.Size); err != nil {
			return err
		}
	}
	links = slices.DeleteFunc(links, func(link *tar.Header) bool { return !regular[link.Linkname] })
	for _, h := range slices.Concat(links, bytecode.lacking()) {
		if err := out.WriteHeader(h); err != nil {
			return err
		}
	}
	return out.Close()
}
