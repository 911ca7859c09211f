// Package builtintest makes observations for tests of oracles.
package builtintest

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"io/fs"
	"strings"
	"testing"

	"certus/config"
	"certus/engine/record"
)

// Blobs keeps artifacts in memory.
type Blobs map[string]string

// Put stores an artifact.
func (s Blobs) Put(data string) record.Blob {
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(data)))
	s[sum] = data
	return record.Blob{SHA256: sum, Size: int64(len(data))}
}

// Open implements record.Blobs.
func (s Blobs) Open(blob record.Blob) (io.ReadCloser, error) {
	data, ok := s[blob.SHA256]
	if !ok && blob.SHA256 != "" {
		return nil, fs.ErrNotExist
	}
	return io.NopCloser(strings.NewReader(data)), nil
}

// HTTP is a response to the step named web. headers alternates names and values.
func (s Blobs) HTTP(status int, body string, headers ...string) record.Observation {
	response := record.Message{Body: s.Put(body), Headers: map[string]string{}}
	for i := 0; i < len(headers); i += 2 {
		response.Headers[headers[i]] = headers[i+1]
	}
	return record.Observation{Step: "web", Boundary: config.HTTP, HTTP: &record.HTTPExchange{Status: status, Response: response}}
}

// Exec is the result of a command. files alternates names and contents.
func (s Blobs) Exec(step string, code int, stdout string, files ...string) record.Observation {
	result := &record.ExecResult{ExitCode: code, Stdout: s.Put(stdout), Files: map[string]record.Blob{}}
	for i := 0; i < len(files); i += 2 {
		result.Files[files[i]] = s.Put(files[i+1])
	}
	return record.Observation{Step: step, Boundary: config.Exec, Exec: result}
}

// Claim parses a claim file.
func Claim(t testing.TB, text string) record.Claim {
	t.Helper()
	parsed, err := config.ParseClaim("claim.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	claim := record.Claim{ID: "claim", Source: record.Declared, Sentence: parsed.Claim, Plan: parsed.Plan}
	for _, ob := range parsed.Obligations {
		claim.Obligations = append(claim.Obligations, record.Obligation{Obligation: ob})
	}
	return claim
}

// Gradient draws the area of an endless picture in which neighbours all differ.
func Gradient(area image.Rectangle) string {
	return PNG(area, func(x, y int) color.Color { return color.NRGBA{uint8(x), uint8(y), 0, 255} })
}

// PNG draws an area.
func PNG(area image.Rectangle, at func(x, y int) color.Color) string {
	picture := image.NewNRGBA(area)
	for y := area.Min.Y; y < area.Max.Y; y++ {
		for x := area.Min.X; x < area.Max.X; x++ {
			picture.Set(x, y, at(x, y))
		}
	}
	var out bytes.Buffer
	_ = png.Encode(&out, picture) // a buffer takes any image with an area
	return out.String()
}
