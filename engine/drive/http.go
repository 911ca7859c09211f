package drive

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"

	"certus/config"
	"certus/engine/record"
)

func (d *Driver) origin(service string) string {
	return fmt.Sprint("http://localhost:", d.Env.Services[service].Port)
}

// client follows no redirect, and keeps cookies only for a named actor.
func (d *Driver) client(actor string) *http.Client {
	if actor != "" && d.jars[actor] == nil {
		d.jars[actor], _ = cookiejar.New(nil)
	}
	return &http.Client{
		Transport: d.Twin.Transport(), Jar: d.jars[actor],
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func (d *Driver) request(ctx context.Context, id string, s config.HTTPStep) (*record.HTTPExchange, error) {
	body, mediaType, err := d.body(s)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, s.Method, d.origin(s.Service)+s.Path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("User-Agent", "certus")
	if mediaType != "" {
		req.Header.Set("Content-Type", mediaType)
	}
	for name, value := range s.Headers {
		req.Header.Set(name, value)
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)

	resp, err := d.client(s.As).Do(req)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return nil, cmp.Or(d.Twin.Down(), fmt.Errorf("%s sent no response: %w", s.Service, wrapped.Err))
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(resp.Body, MaxOutput+1))
	// A body that ends with its connection looks whole even if the guest died sending it.
	if err == nil && resp.ContentLength < 0 {
		err = d.Twin.Ping(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("the response of %s broke off: %w", s.Service, err)
	}
	return &record.HTTPExchange{
		Method: req.Method, URL: req.URL.String(), Status: resp.StatusCode,
		Request:  d.message(id+" request", resp.Request.Header, body, false),
		Response: d.message(id+" response", resp.Header, reply[:min(len(reply), MaxOutput)], len(reply) > MaxOutput),
	}, nil
}

func (d *Driver) body(s config.HTTPStep) (body []byte, mediaType string, err error) {
	switch {
	case s.JSON != nil:
		return s.JSON, "application/json", nil
	case len(s.Form) > 0:
		form := url.Values{}
		for name, value := range s.Form {
			form.Set(name, value)
		}
		return []byte(form.Encode()), "application/x-www-form-urlencoded", nil
	case s.BodyFile != "":
		body, err = d.ReadFile(s.BodyFile)
		return body, http.DetectContentType(body), err
	default:
		return []byte(s.Body), "", nil
	}
}
