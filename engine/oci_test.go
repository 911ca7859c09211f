package engine_test

import (
	"archive/tar"
	"bytes"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"certus/engine"
	"certus/engine/enginetest"
	"certus/engine/record"
	"certus/sandbox/egress"
	"certus/sandbox/lifecycle"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func layer(contents files) v1.Layer {
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	for _, path := range slices.Sorted(maps.Keys(contents)) {
		content := contents[path]
		must(0, archive.WriteHeader(&tar.Header{Name: strings.TrimPrefix(path, "/"), Mode: 0o755, Size: int64(len(content))}))
		must(io.WriteString(archive, content))
	}
	must(0, archive.Close())
	return static.NewLayer(data.Bytes(), types.DockerUncompressedLayer)
}

// withLibraries reads some of this machine's programs, and all that they link to.
func withLibraries(programs ...string) files {
	found := files{}
	for _, path := range append(regexp.MustCompile(`/[^\s:]+`).FindAllString(string(must(exec.Command("ldd", programs...).Output())), -1), programs...) {
		found[path] = string(must(os.ReadFile(path)))
	}
	return found
}

// shellImage holds this machine's sh and cat, and a file that a later layer deletes.
func shellImage() v1.Image {
	programs := withLibraries("/bin/sh", "/bin/cat")
	programs["/etc/gone"] = "x"
	image := must(mutate.AppendLayers(empty.Image, layer(programs), layer(files{"/etc/.wh.gone": ""})))
	return must(mutate.Config(image, v1.Config{Env: []string{"FLAVOUR=mint", "PATH=/bin"}}))
}

func TestAnOCIImage(t *testing.T) {
	open := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "right" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		open.ServeHTTP(w, r)
	}))
	defer server.Close()
	host := strings.TrimPrefix(server.URL, "http://")
	options := enginetest.Options(t)
	must(0, remote.Write(must(name.ParseReference(host+"/shell:1")), shellImage(), remote.WithAuth(&authn.Basic{Username: "ci", Password: "right"})))

	s := scenario{env: "image: {oci: \"" + host + "/shell:1\"}\n", claim: `claim: The image is as it was pushed
plan: [{id: read, exec: {run: "cat greeting.txt; echo \" $FLAVOUR\"; cat /etc/gone"}}]
obligations: [{id: new, expect: [{observe: read.stdout, equals: "new mint\n"}]}]
`}
	prove := func(password string, private []string, want record.Status) record.Verdict {
		options.Sandbox.Egress.Private = private
		options.Sandbox.Registries = map[string]egress.Credential{host: {Username: "ci", Password: password}}
		e := must(engine.New(options))
		return s.prove(t, e, want).Verdict
	}
	loopback := []string{"127.0.0.1"}
	prove("right", loopback, record.Verified)
	if f := prove("wrong", loopback, record.Blocked).BootFailure; f.Reason != lifecycle.CredentialRefused || f.Line != 1 || f.Retryable {
		t.Errorf("got %+v", *f)
	}
	wantText(t, "the message", prove("right", nil, record.Blocked).BootFailure.Message, "not a public address")
	s.req.Fork = "someone/shop"
	if f := prove("right", loopback, record.Blocked).BootFailure; f.Reason != lifecycle.CredentialRefused {
		t.Errorf("a fork got %+v", *f)
	}
	s.req.Fork = ""
	server.Close()
	if found := prove("right", loopback, record.Verified).Findings; !slices.ContainsFunc(found, func(f record.Finding) bool { return f.Rule == "cached-image" }) {
		t.Errorf("with the registry down, the findings are %+v", found)
	}
}
