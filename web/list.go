package web

import (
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
	// Unchecked says why some repositories are left out.
	Unchecked error
}

func (s *server) list(v visit) {
	rows, err := s.runs.List(v.r.Context())
	if err != nil {
		s.unlisted(v, err)
		return
	}
	view := listView{
		Query: strings.TrimSpace(v.r.FormValue("q")), Status: record.Status(v.r.FormValue("status")),
		Statuses: []record.Status{record.Verified, record.VerifiedWithDebt, record.Failed, record.Inconclusive, record.Blocked},
	}
	// Access comes before the search, or its errors would tell what a private run matches.
	rows, view.Unchecked = readable(v, rows)
	rows = slices.DeleteFunc(rows, func(row Summary) bool { return !view.matches(row) })

	number, _ := strconv.Atoi(v.r.FormValue("page"))
	last := max((len(rows)+rowsPerPage-1)/rowsPerPage, 1)
	number = min(max(number, 1), last)
	view.Rows, view.Newer = rows[(number-1)*rowsPerPage:min(number*rowsPerPage, len(rows))], number-1
	if number < last {
		view.Older = number + 1
	}
	live := slices.ContainsFunc(view.Rows, func(row Summary) bool { return row.Status == "" && row.Headline == "" })
	s.render(v, http.StatusOK, page{Name: "list", Title: "Runs", Live: live, Body: view})
}

func (l listView) matches(row Summary) bool {
	text := strings.Join([]string{row.ID, row.Repository.Name + "#" + strconv.Itoa(row.Number), row.Title, row.Head}, " ")
	return (l.Status == "" || row.Status == l.Status) && strings.Contains(strings.ToLower(text), strings.ToLower(l.Query))
}

// readable returns the rows that the visitor is known to be allowed.
func readable(v visit, rows []Summary) ([]Summary, error) {
	reads := map[access.Repository]*bool{}
	var checks errgroup.Group
	checks.SetLimit(accessChecks)
	for _, row := range rows {
		if reads[row.Repository] != nil {
			continue
		}
		answer := new(bool)
		reads[row.Repository] = answer
		checks.Go(func() (err error) {
			*answer, err = v.CanRead(v.r.Context(), row.Repository)
			return err
		})
	}
	err := checks.Wait()
	return slices.DeleteFunc(slices.Clone(rows), func(row Summary) bool { return !*reads[row.Repository] }), err
}
