package ledger

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// publish makes a file appear whole and durable, or not at all. Place is
// os.Rename to replace an older file, or os.Link to fail with fs.ErrExist.
func publish(path string, data []byte, place func(from, to string) error) error {
	return publishFrom(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}, place)
}

func publishFrom(path string, write func(io.Writer) error, place func(from, to string) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := writeAside(path, write, place); err != nil {
		return err
	}
	return syncPath(filepath.Dir(path))
}

// ReplaceFile writes a private file. A failure leaves neither half of it nor an older one damaged.
func ReplaceFile(path string, write func(io.Writer) error) error {
	return writeAside(path, write, os.Rename)
}

func writeAside(path string, write func(io.Writer) error, place func(from, to string) error) error {
	temp, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	buffer := bufio.NewWriter(temp)
	if err := cmp.Or(write(buffer), buffer.Flush(), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return place(temp.Name(), path)
}

func syncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}

// readLimited reads a file that may come from a stranger's archive.
func readLimited(files fs.FS, name string, limit int64) ([]byte, error) {
	f, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err == nil && int64(len(data)) > limit {
		err = fmt.Errorf("larger than the limit of %d bytes", limit)
	}
	return data, err
}

// encodeLine returns v as one line of JSON, newline included.
func encodeLine(v any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return line.Bytes(), err
}

func sha256Hex(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
