package snapshot

import (
	"os"
	"path/filepath"
	"time"
)

// Topic is a folder of notes: small files whose loss costs only time.
type Topic string

// The topics.
const (
	// References holds what each image's name last led to.
	References Topic = "references"
	// Suites holds what earlier runs showed of each suite of tests.
	Suites Topic = "suites"
)

const noteLife = 30 * 24 * time.Hour

// Note returns the file for a note, which may not exist. Collection removes one that is not asked for in a month.
func (c Cache) Note(topic Topic, name string) string {
	file, now := filepath.Join(c.Dir, string(topic), name), time.Now()
	_ = os.Chtimes(file, now, now)
	return file
}

func (c Cache) forgetNotes() {
	for _, topic := range []Topic{References, Suites} {
		dir := filepath.Join(c.Dir, string(topic))
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > noteLife {
				_ = os.Remove(filepath.Join(dir, entry.Name()))
			}
		}
	}
}
