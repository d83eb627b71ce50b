// Package client calls a running daemon's HTTP API.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// answerTimeout is how long the daemon may take to start its answer.
const answerTimeout = 2 * time.Minute

// Client calls one daemon. Paths are below /api/v1; make those that hold users' text with Path.
type Client struct {
	base  *url.URL
	token string
	http  *http.Client
}

// New returns a client for the daemon at address. The token and the file of authorities may be empty.
func New(address, token, caFile string) (*Client, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	base, err := url.Parse(strings.TrimRight(address, "/"))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("the daemon's address must look like http://HOST:PORT or https://HOST:PORT")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = answerTimeout
	if caFile != "" {
		pem, err := os.ReadFile(caFile)
		if err != nil {
			return nil, err
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", caFile)
		}
	}
	// A redirect turns a POST into a GET, whose success would pass for that of the POST.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{base, token, &http.Client{Transport: transport, CheckRedirect: stay}}, nil
}

// Path joins segments, each escaped.
func Path(segments ...string) string {
	var path string
	for _, segment := range segments {
		path += "/" + strings.ReplaceAll(url.PathEscape(segment), ".", "%2E")
	}
	return path
}

// Error is an answer that is not a success.
type Error struct {
	Status  int
	Message string `json:"error"`
}

func (e *Error) Error() string {
	if e.Status == http.StatusUnauthorized {
		return e.Message + " (give a token in MONITORD_TOKEN or with --token)"
	}
	return e.Message
}

// Request is one call.
type Request struct {
	Method, Path string
	Query        url.Values
	Header       http.Header
	Body         []byte
	// Slow waits for the answer however long it takes.
	Slow bool
}

// Open makes a call and returns the body of a successful answer, which the caller closes.
func (c *Client) Open(ctx context.Context, r Request) (io.ReadCloser, error) {
	target := c.base.JoinPath("api/v1", r.Path)
	target.RawQuery = r.Query.Encode()
	request, err := http.NewRequestWithContext(ctx, r.Method, target.String(), bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	if r.Body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	for name, values := range r.Header {
		request.Header[name] = values
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	caller := *c.http
	if r.Slow {
		patient := caller.Transport.(*http.Transport).Clone()
		patient.ResponseHeaderTimeout = 0
		caller.Transport = patient
	}
	answer, err := caller.Do(request)
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return nil, fmt.Errorf("%s: %w (--ca names the authorities to trust)", c.base.Redacted(), untrusted)
	} else if err != nil {
		return nil, fmt.Errorf("no answer from %s (is monitord serve running there? --url names another address): %w", c.base.Redacted(), errors.Unwrap(err))
	}
	if answer.StatusCode/100 == 2 {
		return answer.Body, nil
	}
	defer answer.Body.Close()
	refusal := &Error{}
	if json.UnmarshalRead(io.LimitReader(answer.Body, 1<<20), refusal) != nil || refusal.Message == "" {
		refusal.Message = fmt.Sprintf("%s answered %s", c.base.Redacted(), answer.Status)
	}
	refusal.Status = answer.StatusCode
	return nil, refusal
}

// Do makes a call and decodes its JSON answer.
func Do[Answer any](ctx context.Context, c *Client, r Request) (Answer, error) {
	var answer Answer
	body, err := c.Open(ctx, r)
	if err != nil {
		return answer, err
	}
	defer body.Close()
	if err := json.UnmarshalRead(body, &answer); err != nil {
		return answer, fmt.Errorf("the answer from %s is not monitord's: %w", c.base.Redacted(), err)
	}
	return answer, nil
}

// Get fetches JSON.
func Get[Answer any](ctx context.Context, c *Client, path string, query url.Values) (Answer, error) {
	return Do[Answer](ctx, c, Request{Method: http.MethodGet, Path: path, Query: query})
}

// Post sends JSON, and decodes the answer.
func Post[Answer, Body any](ctx context.Context, c *Client, path string, query url.Values, body Body) (answer Answer, err error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return answer, err
	}
	return Do[Answer](ctx, c, Request{Method: http.MethodPost, Path: path, Query: query, Body: encoded})
}
