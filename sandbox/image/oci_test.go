package image

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestPythonMayKeepTheBytecodeThatAnImageLacks(t *testing.T) {
	var given, made bytes.Buffer
	archive := tar.NewWriter(&given)
	for _, name := range []string{
		"usr/local/lib/python3.13/__pycache__/", "usr/local/lib/python3.13/os.py",
		"usr/local/lib/python3.13/re/_parser.py", "usr/local/lib/python3.13/re/__pycache__/",
		"usr/local/lib/python3.13/json/decoder.py", "usr/local/lib/python3.13/json/encoder.py",
		"usr/local/lib/python3.13/odd/a.py", "usr/local/lib/python3.13/odd/__pycache__",
		"usr/lib/python3.11/os.py", "usr/lib/python3.11/__pycache__/", "usr/local/bin/script.py",
	} {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755}); err != nil {
			t.Fatal(err)
		}
	}
	archive.Close()
	if err := sanitize(&made, &given); err != nil {
		t.Fatal(err)
	}
	var folders []string
	for entries := tar.NewReader(&made); ; {
		h, err := entries.Next()
		if err == io.EOF {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if h.Typeflag == tar.TypeDir {
			folders = append(folders, fmt.Sprintf("%o %s", h.Mode, h.Name))
		}
	}
	want := []string{
		"1777 usr/local/lib/python3.13/__pycache__", "1777 usr/local/lib/python3.13/re/__pycache__",
		"755 usr/lib/python3.11/__pycache__", "1777 usr/local/lib/python3.13/json/__pycache__",
	}
	if diff := cmp.Diff(want, folders); diff != "" {
		t.Error(diff)
	}
}
