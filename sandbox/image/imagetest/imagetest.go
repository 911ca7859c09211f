// Package imagetest serves images from a registry on loopback, laid out as the official ones are.
package imagetest

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"certus/config/shell"
	"certus/sandbox/sandboxtest"
)

//go:embed layers.sh
var layersScript string

const usualPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// recipes gives each image's parts of layers.sh, and its variables. Go's is laid out as its Alpine variant, which has no C compiler either.
var recipes = map[string]struct{ parts, env []string }{
	"python": {[]string{"debian", "python"}, []string{"PATH=/usr/local/bin:" + usualPath, "PYTHON_VERSION=3.13"}},
	"node":   {[]string{"debian", "node"}, []string{"PATH=" + usualPath, "NODE_VERSION=22"}},
	"golang": {[]string{"alpine", "golang"}, []string{"PATH=/go/bin:/usr/local/go/bin:" + usualPath, "GOPATH=/go", "GOTOOLCHAIN=local", "GOCACHE=/go/cache"}},
	"alpine": {[]string{"alpine"}, []string{"PATH=" + usualPath}},
}

// Serve serves an official image's stand-in, such as that of python:3.13, and returns its reference on loopback.
func Serve(t testing.TB, official string) string {
	t.Helper()
	repository, _, _ := strings.Cut(official, ":")
	recipe, ok := recipes[repository]
	if !ok {
		t.Fatalf("there is no stand-in for %q", official)
	}
	if _, err := exec.LookPath("micromamba"); err != nil && (repository == "python" || repository == "node") {
		t.Skip("needs micromamba")
	}
	var layers []v1.Layer
	for _, part := range recipe.parts {
		layers = append(layers, layersOf(t, part)...)
	}
	// The official indexes also list other processors, and attestations.
	index := mutate.AppendManifests(empty.Index,
		entry(t, v1.Platform{OS: "linux", Architecture: "arm64"}, nil),
		entry(t, v1.Platform{OS: "unknown", Architecture: "unknown"}, nil),
		entry(t, v1.Platform{OS: "linux", Architecture: "amd64"}, recipe.env, layers...),
	)
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0)), registry.WithBlobHandler(registry.NewDiskBlobHandler(t.TempDir()))))
	t.Cleanup(server.Close)
	reference, err := name.ParseReference(server.Listener.Addr().String() + "/library/" + official)
	if err == nil {
		err = remote.WriteIndex(reference, index)
	}
	if err != nil {
		t.Fatal(err)
	}
	return reference.String()
}

func entry(t testing.TB, platform v1.Platform, env []string, layers ...v1.Layer) mutate.IndexAddendum {
	image, err := mutate.ConfigFile(mutate.MediaType(empty.Image, types.OCIManifestSchema1),
		&v1.ConfigFile{OS: platform.OS, Architecture: platform.Architecture, Config: v1.Config{Env: env}, RootFS: v1.RootFS{Type: "layers"}})
	if err == nil {
		image, err = mutate.AppendLayers(image, layers...)
	}
	if err != nil {
		t.Fatal(err)
	}
	return mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &platform}}
}

// layersOf leaves large layers uncompressed, which saves time and tests nothing less.
func layersOf(t testing.TB, part string) (layers []v1.Layer) {
	edition := fmt.Sprintf("%.4x", sha256.Sum256([]byte(layersScript+runtime.Version())))
	dir := sandboxtest.Installed(t, "sh -c "+shell.Quote(layersScript)+` layers "$1"`, part, edition)
	paths, _ := filepath.Glob(dir + "/*.tar*")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		kind := types.OCIUncompressedLayer
		if filepath.Ext(path) == ".gz" {
			kind = types.OCILayer
		}
		layers = append(layers, static.NewLayer(data, kind))
	}
	return layers
}
