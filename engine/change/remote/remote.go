// Package remote fetches submodules and LFS objects from the addresses that a
// hostile repository gives, and decides which requests get its credential.
package remote

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"sync/atomic"
	"time"

	"certus/engine/change"
	"certus/sandbox/egress"
)

// Origin is where the repository being proved lives. It comes from the operator
// or the forge, never from the repository's files.
type Origin struct {
	// Address may be empty. Head is the fork's, where that is another.
	Address, Head string
	// Without a Password, nothing gets a credential.
	Username, Password string
}

// OriginOf reads a clone's remote named origin, and takes no credential from it.
func OriginOf(dir string) func(context.Context) (Origin, error) {
	return func(ctx context.Context) (Origin, error) {
		repo, err := change.Open(ctx, dir)
		if err != nil {
			return Origin{}, err
		}
		address, err := repo.Origin(ctx)
		return Origin{Address: address}, errors.Join(err, repo.Close())
	}
}

// Options says what one run may fetch.
type Options struct {
	// Origin is called once, and only if something has an address to resolve or fetch.
	Origin func(context.Context) (Origin, error)
	// Fork keeps the credential from every repository but the one being proved.
	Fork bool
	// Egress rules every host but the origin's.
	Egress egress.Policy
	// Cache is a folder that runs share. Its lock lies beside it, as NAME.use.
	Cache string
	// Bytes and Time bound all of the run's fetching together.
	Bytes int64
	Time  time.Duration
}

// Fetcher implements change.Fetcher. It is not safe for concurrent use.
type Fetcher struct {
	options Options
	outside *http.Transport

	asked  bool
	askErr error
	// origin and head are nil if they are no addresses that could be fetched.
	origin, head *url.URL
	credential   string

	lock     *os.File
	bytes    atomic.Int64
	timeUsed time.Duration
}

// New returns a fetcher, which touches neither disk nor network until it must.
// What it fetched can be read until it is closed.
func New(o Options) *Fetcher { return &Fetcher{options: o, outside: o.Egress.Transport()} }

// Close lets go of the cache.
func (f *Fetcher) Close() {
	f.outside.CloseIdleConnections()
	f.releaseCache()
}

func (f *Fetcher) askOrigin(ctx context.Context) error {
	if f.asked {
		return f.askErr
	}
	f.asked = true
	o, err := f.options.Origin(ctx)
	if err != nil {
		f.askErr = fmt.Errorf("finding the repository's own address: %w", err)
		return f.askErr
	}
	f.origin, f.head = trusted(o.Address), trusted(o.Head)
	if o.Password != "" {
		f.credential = base64.StdEncoding.EncodeToString([]byte(o.Username + ":" + o.Password))
	}
	return nil
}

// Resolve implements change.Fetcher.
func (f *Fetcher) Resolve(ctx context.Context, parent, written string) (string, error) {
	if err := f.askOrigin(ctx); err != nil {
		return "", err
	}
	if parent == "" && f.origin != nil {
		parent = f.origin.String()
	}
	u, err := resolve(f.origin, parent, written)
	if err != nil {
		return "", fmt.Errorf("the address %.200q %w", withoutUser(written), err)
	}
	return u.String(), nil
}

// begin readies a fetch, and gives it the time that the run has left.
func (f *Fetcher) begin(ctx context.Context) (bounded context.Context, end func(), err error) {
	if err := f.askOrigin(ctx); err != nil {
		return nil, nil, err
	}
	if err := f.holdCache(ctx); err != nil {
		return nil, nil, err
	}
	start := time.Now()
	bounded, cancel := context.WithTimeoutCause(ctx, f.options.Time-f.timeUsed, fmt.Errorf("fetching took over the limit of %s", f.options.Time))
	return bounded, func() { cancel(); f.timeUsed += time.Since(start) }, nil
}
