// Package outbound calls the HTTP servers that a config names. Its errors never hold a secret.
package outbound

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/monitord/monitord/config"
)

const (
	timeout       = 30 * time.Second
	maxRetryAfter = time.Hour
	// MaxRequests is the most requests that a caller should have under way, and the connections kept for them.
	MaxRequests = 32
)

// Client posts to one server.
type Client struct {
	// HTTP does the work. Tests replace its Transport.
	HTTP   *http.Client
	url    *url.URL
	header http.Header
}

// New returns a client that follows no redirect: one could take credentials elsewhere, or turn a POST into a GET.
func New(address config.Secret, credentials config.Credentials) (*Client, error) {
	target, err := url.Parse(address.Reveal())
	if err != nil {
		return nil, withoutURL(err)
	}
	authorities, err := credentials.Authorities()
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = MaxRequests
	transport.TLSClientConfig = &tls.Config{RootCAs: authorities}
	c := &Client{url: target, header: http.Header{"User-Agent": {"monitord"}}, HTTP: &http.Client{
		Transport: transport, Timeout: timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	for name, value := range credentials.Headers {
		c.header.Set(name, value.Reveal())
	}
	if credentials.Token != "" {
		c.header.Set("Authorization", "Bearer "+credentials.Token.Reveal())
	}
	return c, nil
}

// Host names the server in a log.
func (c *Client) Host() string { return c.url.Host }

// Close drops idle connections.
func (c *Client) Close() { c.HTTP.CloseIdleConnections() }

// StatusError is an answer other than 2xx.
type StatusError struct {
	Code       int
	RetryAfter time.Duration
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", e.Code, http.StatusText(e.Code))
}

// Post sends body to a path below the client's URL. It returns up to limit bytes of the answer, with a *StatusError too.
func (c *Client) Post(ctx context.Context, path string, header http.Header, body []byte, limit int64) ([]byte, error) {
	target := c.url
	if path != "" {
		target = target.JoinPath(path)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, withoutURL(err)
	}
	request.Header = c.header.Clone()
	maps.Copy(request.Header, header)
	response, err := c.HTTP.Do(request)
	if err != nil {
		return nil, withoutURL(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, limit))
	if response.StatusCode/100 != 2 {
		err = &StatusError{response.StatusCode, retryAfter(response.Header.Get("Retry-After"))}
	}
	return answer, err
}

// withoutURL drops the address from an error, since its path or query may be the credential.
func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

func retryAfter(header string) (wait time.Duration) {
	if seconds, err := strconv.ParseInt(header, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(header); err == nil {
		wait = time.Until(date)
	}
	return min(max(wait, 0), maxRetryAfter)
}

// Retries spaces out attempts: about a second, then twice as long each time, with jitter.
type Retries struct{ backoff.ExponentialBackOff }

// NewRetries returns waits that level off around longest.
func NewRetries(longest time.Duration) *Retries {
	return &Retries{backoff.ExponentialBackOff{InitialInterval: time.Second, RandomizationFactor: 0.25, Multiplier: 2, MaxInterval: longest}}
}

// Next returns the wait after an attempt that failed with err.
func (r *Retries) Next(err error) time.Duration {
	wait := r.NextBackOff()
	if status, ok := errors.AsType[*StatusError](err); ok {
		return max(wait, status.RetryAfter)
	}
	return wait
}
