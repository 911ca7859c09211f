package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"certus/sandbox/egress"
)

const maxRedirects = 5

// protocolHeaders are those that hold no secret.
var protocolHeaders = []string{"Accept", "Content-Type", "Content-Encoding", "Git-Protocol", "User-Agent"}

// route is one way to ask a repository or an LFS server.
type route struct {
	*Fetcher
	address *url.URL
	// lent says that requests to the address carry the credential.
	lent bool
}

// routes returns the ways that this run may ask an address, best first. The
// credential may read more than the pull request's author may. So beyond the
// repository itself it is lent only to what the target branch names on the same
// forge, and never for a fork.
func (f *Fetcher) routes(address string, known bool) ([]route, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	own := slices.ContainsFunc([]*url.URL{f.origin, f.head}, func(own *url.URL) bool {
		return own != nil && (address == own.String() || address == lfsServer(own.String()))
	})
	lent, anonymous := route{f, u, true}, route{f, u, false}
	switch {
	case f.credential == "" || !sameHost(u, f.origin):
		return []route{anonymous}, nil
	case own:
		return []route{lent}, nil
	case known && !f.options.Fork:
		// A token for one repository may be refused even by a public one.
		return []route{lent, anonymous}, nil
	}
	return []route{anonymous}, nil
}

// statusError is an answer other than 200. Its body is never shown.
type statusError int

func (s statusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", int(s), http.StatusText(int(s)))
}

// explain says where a fetch failed, and whether for want of the credential.
func (r route) explain(ctx context.Context, err error) error {
	err = fmt.Errorf("%s: %w", r.address, cmp.Or(context.Cause(ctx), err))
	status, _ := errors.AsType[statusError](err)
	denied := status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusNotFound
	if denied && !r.lent && r.credential != "" && sameHost(r.address, r.origin) {
		return fmt.Errorf("%w; the credential goes only to addresses that the target branch names, and never for a fork", err)
	}
	return err
}

func (r route) authorize(header http.Header) {
	if r.lent {
		header.Set("Authorization", "Basic "+r.credential)
	}
}

// ask makes a request whose answer must be 200.
func (r route) ask(ctx context.Context, method, address string, header http.Header, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, body)
	if err != nil {
		return nil, errors.New("the server gave an address that cannot be read")
	}
	request.Header = header
	response, err := (&http.Client{Transport: r, CheckRedirect: dropCredentials}).Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // its address may be signed
	}
	switch {
	case errors.Is(err, egress.ErrRefused):
		return nil, egress.ErrRefused // not what a private name resolves to
	case err != nil:
		return nil, err
	case response.StatusCode != http.StatusOK:
		response.Body.Close()
		return nil, statusError(response.StatusCode)
	}
	return response, nil
}

// dropCredentials holds on the same host too, where a redirect may lead to
// another repository.
func dropCredentials(next *http.Request, earlier []*http.Request) error {
	if len(earlier) > maxRedirects {
		return errors.New("the server redirects too often")
	}
	for name := range next.Header {
		if !slices.Contains(protocolHeaders, name) {
			next.Header.Del(name)
		}
	}
	return nil
}

// RoundTrip sees every request, redirects included. The forge may be a private
// host, so only a fetch that began there reaches it outside the egress policy.
func (r route) RoundTrip(request *http.Request) (*http.Response, error) {
	transport, to := http.DefaultTransport, request.URL
	if !sameHost(r.address, r.origin) || !sameHost(to, r.origin) {
		port, _ := strconv.Atoi(cmp.Or(to.Port(), "443"))
		host := (&url.URL{Host: hostOf(to)}).Hostname()
		switch {
		case to.Scheme != "https":
			return nil, errors.New("the server leads to an address that is not https")
		case !r.options.Egress.AllowsHost(host, port):
			return nil, egress.ErrRefused
		}
		transport = r.outside
	}
	response, err := transport.RoundTrip(request)
	if err == nil {
		response.Body = metered{response.Body, r.Fetcher}
	}
	return response, err
}

var errTooMuch = errors.New("fetching passed the limit on size")

// metered counts a body against the run's bytes.
type metered struct {
	io.ReadCloser
	fetcher *Fetcher
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.ReadCloser.Read(p)
	if m.fetcher.bytes.Add(-int64(n)) < 0 {
		return 0, errTooMuch
	}
	return n, err
}
