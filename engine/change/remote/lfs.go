package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"certus/engine/change"
)

const (
	lfsMediaType  = "application/vnd.git-lfs+json"
	batchSize     = 100
	maxBatchBytes = 8 << 20
	downloads     = 8
)

// The messages of the Git LFS batch API.
type (
	batchRequest struct {
		Operation string      `json:"operation"`
		Transfers []string    `json:"transfers"`
		Objects   []lfsObject `json:"objects"`
	}
	lfsObject struct {
		OID  string `json:"oid"`
		Size int64  `json:"size"`
	}
	batchResponse struct {
		Transfer string  `json:"transfer"`
		Objects  []offer `json:"objects"`
	}
	offer struct {
		OID           string `json:"oid"`
		Authenticated bool   `json:"authenticated"`
		Actions       struct {
			Download struct {
				Href   string            `json:"href"`
				Header map[string]string `json:"header"`
			} `json:"download"`
		} `json:"actions"`
	}
)

// wanted is an object, and how its fetch has gone so far.
type wanted struct {
	change.Pointer
	*change.Fetched
}

// Objects implements change.Fetcher.
func (f *Fetcher) Objects(ctx context.Context, from change.Remote, pointers []change.Pointer) []change.Fetched {
	failAll := func(err error) []change.Fetched { return slices.Repeat([]change.Fetched{{Err: err}}, len(pointers)) }
	ctx, end, err := f.begin(ctx)
	if err != nil {
		return failAll(err)
	}
	defer end()
	routes, err := f.lfsRoutes(from)
	if err != nil {
		return failAll(err)
	}
	results := make([]change.Fetched, len(pointers))
	var missing []wanted
	for i, p := range pointers {
		if at := slices.IndexFunc(routes, func(r route) bool { return p.IsAt(p.In(r.shelf())) }); at >= 0 {
			results[i].File = p.In(routes[at].shelf())
		} else {
			missing = append(missing, wanted{p, &results[i]})
		}
	}
	for _, r := range routes {
		r.fetchObjects(ctx, missing)
		missing = slices.DeleteFunc(missing, func(w wanted) bool { return w.Err == nil })
	}
	return results
}

// lfsRoutes adds the fork's server to the repository's own, since a fork's new
// objects may lie only there.
func (f *Fetcher) lfsRoutes(from change.Remote) ([]route, error) {
	switch {
	case from.LFS != "":
		return f.routes(from.LFS, from.Known)
	case from.Address != "":
		return f.routes(lfsServer(from.Address), from.Known)
	case f.origin == nil:
		return nil, errors.New("the clone does not have it, and has no https or ssh origin")
	}
	routes, err := f.routes(lfsServer(f.origin.String()), true)
	if err != nil || f.head == nil || *f.head == *f.origin {
		return routes, err
	}
	forks, err := f.routes(lfsServer(f.head.String()), true)
	return append(routes, forks...), err
}

// fetchObjects gives each object its file, or leaves it its first error.
func (r route) fetchObjects(ctx context.Context, objects []wanted) {
	var offers map[string]offer
	var refused error
	for batch := range slices.Chunk(objects, batchSize) {
		if refused == nil {
			offers, refused = r.askBatch(ctx, batch)
		}
		var group errgroup.Group
		group.SetLimit(downloads)
		for _, w := range batch {
			group.Go(func() error {
				file, err := w.In(r.shelf()), refused
				if err == nil {
					err = r.store(file, func(temporary string) error { return r.download(ctx, temporary, w.Pointer, offers[w.OID]) })
				}
				if err == nil {
					*w.Fetched = change.Fetched{File: file}
				} else {
					w.Err = cmp.Or(w.Err, r.explain(ctx, err))
				}
				return nil
			})
		}
		_ = group.Wait() // each object has its own error
	}
}

func (r route) askBatch(ctx context.Context, batch []wanted) (map[string]offer, error) {
	request := batchRequest{Operation: "download", Transfers: []string{"basic"}}
	for _, w := range batch {
		request.Objects = append(request.Objects, lfsObject{w.OID, w.Size})
	}
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	header := http.Header{"Accept": {lfsMediaType}, "Content-Type": {lfsMediaType}}
	r.authorize(header)
	response, err := r.ask(ctx, http.MethodPost, r.address.String()+"/objects/batch", header, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(response.Body, maxBatchBytes)); err != nil {
		return nil, err
	}
	var answer batchResponse
	if json.Unmarshal(body, &answer) != nil || cmp.Or(answer.Transfer, "basic") != "basic" {
		return nil, errors.New("it does not answer as an LFS server")
	}
	offers := map[string]offer{}
	for _, o := range answer.Objects {
		offers[o.OID] = o
	}
	return offers, nil
}

func (r route) download(ctx context.Context, file string, p change.Pointer, o offer) error {
	to, err := url.Parse(o.Actions.Download.Href)
	if err != nil || to.Host == "" {
		return fmt.Errorf("it does not have the object %.12s", p.OID)
	}
	onForge := sameHost(to, r.origin)
	header := http.Header{}
	if onForge && !o.Authenticated {
		r.authorize(header)
	}
	for name, value := range o.Actions.Download.Header {
		// A forge may hand back the credential that it was sent.
		if onForge || !r.lent || !strings.Contains(value, r.credential) {
			header.Set(name, value)
		}
	}
	response, err := r.ask(ctx, http.MethodGet, to.String(), header, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	out, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return cmp.Or(p.Copy(out, response.Body), out.Close())
}
