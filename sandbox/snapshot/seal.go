package snapshot

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// sealName is the file that lists a finished tier's files.
const sealName = "seal.json"

// stamp tells whether a file was touched, without reading gigabytes on each run.
type stamp struct {
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"`
}

type sealedFile struct {
	stamp
	// Sum is nil in a tier that was sealed before there were sums.
	Sum *uint32 `json:"sum,omitempty"`
}

func stamps(dir string) (map[string]stamp, error) {
	entries, err := os.ReadDir(dir)
	found := map[string]stamp{}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && entry.Name() != sealName {
			found[entry.Name()] = stamp{info.Size(), info.ModTime().UnixNano()}
		}
	}
	return found, err
}

func seal(dir string) error {
	found, err := stamps(dir)
	if err != nil {
		return err
	}
	files := map[string]sealedFile{}
	for name, stamp := range found {
		f, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		sum, err := checksum(f)
		if err := cmp.Or(err, f.Sync(), f.Close()); err != nil {
			return err
		}
		files[name] = sealedFile{stamp, &sum}
	}
	data, _ := json.Marshal(files)
	return os.WriteFile(filepath.Join(dir, sealName), data, 0o600)
}

func readSeal(dir string) (files map[string]sealedFile, ok bool) {
	data, _ := os.ReadFile(filepath.Join(dir, sealName))
	ok = json.Unmarshal(data, &files) == nil
	return files, ok
}

func whole(dir string) bool {
	sealed, ok := readSeal(dir)
	found, err := stamps(dir)
	return ok && err == nil && maps.EqualFunc(sealed, found, func(f sealedFile, s stamp) bool { return f.stamp == s })
}

// Audit reads the whole tier, and names a file that is not as it was built.
// Every holder learns of damage, whoever found it first.
func (t *Tier) Audit() error {
	if !t.Intact() {
		return fmt.Errorf("%s changed while it was in use", t.Dir)
	}
	for name, want := range t.sealed {
		f, err := os.Open(filepath.Join(t.Dir, name))
		if err != nil {
			return err
		}
		sum, err := checksum(f)
		if err := cmp.Or(err, f.Close()); err != nil {
			return err
		}
		if want.Sum != nil && *want.Sum != sum {
			return fmt.Errorf("%s does not match its checksum", f.Name())
		}
	}
	return nil
}

// checksum passes over blocks of zeros, so it is quick on a sparse file and the
// same for a copy whose holes lie elsewhere.
func checksum(f *os.File) (uint32, error) {
	const size = 64 << 10
	block, zeros, sum := make([]byte, size), make([]byte, size), crc32.New(crc32.MakeTable(crc32.Castagnoli))
	for offset := int64(0); ; offset += size {
		data, err := f.Seek(offset, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			return sum.Sum32(), nil
		} else if err != nil {
			return 0, err
		}
		offset = data - data%size
		n, err := f.ReadAt(block, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		if !bytes.Equal(block[:n], zeros[:n]) {
			sum.Write(binary.BigEndian.AppendUint64(nil, uint64(offset)))
			sum.Write(block[:n])
		}
	}
}
