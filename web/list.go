package web

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"certus/engine/record"
	"certus/web/access"
)

const (
	rowsPerPage = 50
	// accessChecks is how many repositories are asked about at once.
	accessChecks = 8
)

type listView struct {
	Rows     []Summary
	Query    string
	Status   record.Status
	Statuses []record.Status
	// Newer and Older are page numbers, or 0.
	Newer, Older int
	// Any says that there are runs, and Readable that the visitor may read some.
	Any, Readable bool
	// Unchecked says why some repositories are left out.
	Unchecked error
	Pending   string
}

func (s *server) list(v visit) {
	view := listView{
		Query: strings.TrimSpace(v.r.FormValue("q")), Status: record.Status(v.r.FormValue("status")), Pending: s.pending,
		Statuses: []record.Status{record.Verified, record.VerifiedWithDebt, record.Failed, record.Inconclusive, record.Blocked},
	}
	number, _ := strconv.Atoi(v.r.FormValue("page"))
	number = min(max(number, 1), math.MaxInt32)
	rows, err := view.find(v, s.runs, number*rowsPerPage+1)
	if err != nil {
		s.unlisted(v, err)
		return
	}
	last := max((len(rows)+rowsPerPage-1)/rowsPerPage, 1)
	number = min(number, last)
	view.Rows, view.Newer = rows[(number-1)*rowsPerPage:min(number*rowsPerPage, len(rows))], number-1
	if number < last {
		view.Older = number + 1
	}
	live := slices.ContainsFunc(view.Rows, func(row Summary) bool { return row.Status == "" && row.Phase.live() })
	s.render(v, http.StatusOK, page{Name: "list", Title: "Runs", Live: live, Body: view})
}

// find reads back through the runs until enough of them match.
func (l *listView) find(v visit, runs Runs, enough int) (found []Summary, _ error) {
	terms := strings.Fields(strings.ToLower(strings.ReplaceAll(l.Query, "#", " #")))
	reads := permissions{}
	for batch, err := range runs.List(v.r.Context()) {
		if err != nil {
			return nil, err
		}
		// Access comes before the search, or its errors would tell what a private run matches.
		l.Unchecked = cmp.Or(reads.ask(v.r.Context(), v.Visitor, batch), l.Unchecked)
		for _, row := range batch {
			readable := *reads[row.Repository]
			l.Any, l.Readable = true, l.Readable || readable
			if readable && (l.Status == "" || row.Status == l.Status) && row.matches(terms) {
				found = append(found, row)
			}
		}
		if len(found) >= enough || v.ReadsNothing {
			break
		}
	}
	return found, nil
}

// matches reports whether the run has every term, each in lower case. #1 does not find #10.
func (row Summary) matches(terms []string) bool {
	text := strings.ToLower(strings.Join([]string{row.ID, row.Repository.Name, "#" + strconv.Itoa(row.Number), row.Title, row.Head}, " "))
	return !slices.ContainsFunc(terms, func(term string) bool {
		if _, err := strconv.Atoi(term[1:]); term[0] == '#' && err == nil {
			term += " "
		}
		return !strings.Contains(text, term)
	})
}

// State is the verdict, or where a run without one stands.
func (row Summary) State() string { return state(row.Status, row.Phase) }

// permissions says which repositories a visitor is known to be allowed.
type permissions map[access.Repository]*bool

// ask adds those of the rows.
func (p permissions) ask(ctx context.Context, v access.Visitor, rows []Summary) error {
	var checks errgroup.Group
	checks.SetLimit(accessChecks)
	for _, row := range rows {
		if p[row.Repository] != nil {
			continue
		}
		answer := new(bool)
		p[row.Repository] = answer
		checks.Go(func() (err error) {
			*answer, err = v.CanRead(ctx, row.Repository)
			return err
		})
	}
	return checks.Wait()
}
