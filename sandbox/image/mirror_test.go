package image

import (
	"strings"
	"testing"
)

func TestAMirrorStandsInForDockerHubAlone(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	for _, c := range []struct {
		mirror          Mirror
		reference, want string
	}{
		{"", "python:3.13", "python:3.13"},
		{"hub.example.org", "python:3.13", "hub.example.org/library/python:3.13"},
		{"hub.example.org:5000/cache/", "docker.io/pgvector/pgvector", "hub.example.org:5000/cache/pgvector/pgvector:latest"},
		{"hub.example.org", "node:22" + digest, "hub.example.org/library/node" + digest},
		{"hub.example.org", "images.example.com/team/base:1", "images.example.com/team/base:1"},
	} {
		if got := c.mirror.Locate(c.reference); got != c.want || c.mirror.Check() != nil {
			t.Errorf("%q puts %s at %s (%v), want %s", c.mirror, c.reference, got, c.mirror.Check(), c.want)
		}
	}
	// A bare word would be read as an account on Docker Hub, which may be anyone's.
	for _, bad := range []Mirror{"https://hub.example.org", "cache", "hub example.org"} {
		if bad.Check() == nil {
			t.Errorf("%q was taken for a mirror", bad)
		}
	}
}
