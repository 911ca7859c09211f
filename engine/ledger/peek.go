package ledger

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// peekPatience is how long a writer waits out Peek's instant hold on a ledger.
const peekPatience = 100 * time.Millisecond

// Glance is what a run's folder says before its ledger is read or checked.
type Glance struct {
	// Repository is empty if the header is damaged. Load says how.
	Repository string
	Bytes      int64
	Verdicts   int
	// Abandoned says that it has no verdict, and no process is writing it.
	Abandoned bool
}

// Peek costs the same for a run of any size. It takes a whole ID, and gives
// fs.ErrNotExist for a prefix, so that a stranger cannot feel for IDs.
func (f *Folder) Peek(id string) (Glance, error) {
	if !runID.MatchString(id) {
		return Glance{}, unknownRun{id, f.runs}
	}
	dir := filepath.Join(f.runs, id)
	header, err := readHeader(os.DirFS(dir))
	if errors.Is(err, errEmpty) {
		return Glance{}, unknownRun{id, f.runs}
	}
	file, err := os.Open(filepath.Join(dir, entriesFile))
	if err != nil {
		return Glance{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Glance{}, err
	}
	// A writer signs before it lets go of its lock, so the lock is tried first.
	unheld := syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) == nil
	verdicts, err := fs.Glob(os.DirFS(dir), verdictsDir+"/*.json")
	return Glance{Repository: header.Repository, Bytes: info.Size(), Verdicts: len(verdicts), Abandoned: unheld && len(verdicts) == 0}, err
}

// lockForWriting fails if another process holds the ledger for more than a Peek.
func lockForWriting(file *os.File) error {
	for deadline := time.Now().Add(peekPatience); ; time.Sleep(peekPatience / 20) {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
