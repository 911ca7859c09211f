package web

import (
	"context"
	"iter"

	"certus/engine/ledger"
	"certus/web/access"
)

const interrupted = "It was interrupted before it reached a verdict."

// Local serves the runs of one data folder.
func Local(folder *ledger.Folder) Runs { return local{folder} }

type local struct{ folder *ledger.Folder }

func (l local) Load(_ context.Context, id string) (*ledger.Stored, error) { return l.folder.Load(id) }

func (l local) List(ctx context.Context) iter.Seq2[[]Summary, error] {
	return func(yield func([]Summary, error) bool) { yield(l.summaries(ctx)) }
}

func (l local) summaries(ctx context.Context) ([]Summary, error) {
	runs, err := l.folder.List()
	rows := make([]Summary, len(runs))
	for i, run := range runs {
		h := run.Header
		rows[i] = Summary{ID: h.Run, Repository: access.Repository{Name: h.Repository}, Title: h.PullRequest.Title, Number: h.PullRequest.Number, Head: h.Head, Started: h.Started}
		if run.Err != nil {
			rows[i].Phase, rows[i].Headline = Unfinished, "It cannot be read: "+run.Err.Error()
		} else if run.Verdict != nil {
			rows[i].Status, rows[i].Headline = run.Verdict.Status, run.Verdict.Headline
		} else if standing, err := l.Find(ctx, h.Run); err == nil {
			rows[i].Phase, rows[i].Headline = standing.Phase, standing.Ended
		}
	}
	return rows, err
}

func (l local) Find(_ context.Context, id string) (Standing, error) {
	glance, err := l.folder.Peek(id)
	standing := Standing{Repository: access.Repository{Name: glance.Repository}, Verdicts: glance.Verdicts}
	if glance.Abandoned {
		standing.Phase, standing.Ended = Unfinished, interrupted
	}
	return standing, err
}

func (l local) Size(id string) (int64, error) {
	glance, err := l.folder.Peek(id)
	return glance.Bytes, err
}
