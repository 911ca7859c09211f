package web

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"certus/engine/ledger"
	"certus/engine/record"
	"certus/web/access"
)

// Parts of a run's folder, as docs/evidence.md specifies it.
const (
	entriesFile  = "ledger.jsonl"
	verdictFiles = "verdicts/*.json"
)

const interrupted = "It was interrupted before it reached a verdict."

// Local serves the runs of one data folder.
func Local(store *ledger.Store) Runs { return local{store} }

type local struct{ store *ledger.Store }

func (l local) Load(_ context.Context, id string) (*ledger.Stored, error) { return l.store.Load(id) }

func (l local) List(ctx context.Context) ([]Summary, error) {
	runs, err := l.store.List()
	rows := make([]Summary, len(runs))
	for i, run := range runs {
		h := run.Header
		rows[i] = Summary{ID: h.Run, Repository: access.Repository{Name: h.Repository}, Title: h.PullRequest.Title, Number: h.PullRequest.Number, Head: h.Head, Started: h.Started}
		if run.Err != nil {
			rows[i].Headline = "It cannot be read: " + run.Err.Error()
		} else if run.Verdict != nil {
			rows[i].Status, rows[i].Headline = run.Verdict.Status, run.Verdict.Headline
		} else if standing, err := l.Find(ctx, h.Run); err == nil {
			rows[i].Headline = standing.Ended
		}
	}
	return rows, err
}

func (l local) Find(_ context.Context, id string) (standing Standing, err error) {
	dir, err := l.dir(id)
	if err != nil {
		return Standing{}, err
	}
	file, err := os.Open(filepath.Join(dir, entriesFile))
	if err != nil {
		return Standing{}, err
	}
	defer file.Close()
	line, err := bufio.NewReader(io.LimitReader(file, ledger.MaxEntryBytes)).ReadBytes('\n')
	if errors.Is(err, io.EOF) {
		return Standing{}, fs.ErrNotExist // it is being created
	} else if err != nil {
		return Standing{}, err
	}
	// A damaged header names no repository, and Load says what is wrong with it.
	var first record.Entry
	if json.Unmarshal(line, &first) == nil && first.Header != nil {
		standing.Repository.Name = first.Header.Repository
	}
	// A writer signs before it lets go of its lock, so the lock is tried first.
	unheld := syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) == nil
	if unheld {
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN) // closing does it too, only later
	}
	verdicts, err := fs.Glob(os.DirFS(dir), verdictFiles)
	if standing.Verdicts = len(verdicts); unheld && standing.Verdicts == 0 {
		standing.Ended = interrupted
	}
	return standing, err
}

func (l local) Size(id string) (int64, error) {
	dir, err := l.dir(id)
	if err != nil {
		return 0, err
	}
	info, err := os.Stat(filepath.Join(dir, entriesFile))
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// dir answers alike for a prefix, unique or not, and for no run at all, so that
// a stranger cannot feel for IDs.
func (l local) dir(id string) (string, error) {
	dir, err := l.store.Dir(id)
	if err != nil || filepath.Base(dir) != id {
		return "", fs.ErrNotExist
	}
	return dir, nil
}
