package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/stream"
)

// Options are what a server needs besides its Backend.
type Options struct {
	Version string
	Metrics http.Handler // serves /metrics
	Log     *slog.Logger
}

type server struct {
	Options
	backend  Backend
	renderer *result.Renderer
	limits   *limits
	listings listings
	// reading has a place for each whole file that is being read.
	reading chan struct{}
}

// NewServer returns the HTTP server of a daemon, ready to Serve on a listener.
func NewServer(backend Backend, options Options) *http.Server {
	if options.Log == nil {
		options.Log = slog.Default()
	}
	s := &server{Options: options, backend: backend, renderer: result.NewRenderer(), limits: newLimits()}
	s.reading = make(chan struct{}, filesAtOnce)
	mux := http.NewServeMux()
	for _, r := range routes {
		mux.Handle(r.pattern, s.handler(r))
	}
	return &http.Server{
		Handler:           mux,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      2 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(options.Log.Handler(), slog.LevelWarn),
	}
}

// call is one request, from a known caller.
type call struct {
	*server
	w     http.ResponseWriter
	r     *http.Request
	ctx   context.Context
	query url.Values
	token config.Token
	// unblind says that the caller may see blinded results and wants to. looked lists the blinded monitors
	// that the answer draws on, and viewed those that are on record.
	unblind        bool
	looked, viewed []string
}

func (s *server) handler(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := &call{server: s, w: w, r: r, ctx: r.Context()}
		err := c.serve(route)
		if err == nil {
			return
		}
		c.looked = nil
		status := statusOf(err)
		if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
			w.Header().Set("Retry-After", "1")
		}
		if route.page {
			c.errorPage(status, err)
		} else {
			_ = c.replyWith(status, api.Error{Error: err.Error()}) // text always has a JSON form
		}
	}
}

func (c *call) serve(route route) (err error) {
	if err := c.admit(route); err != nil {
		return err
	}
	if c.query, err = url.ParseQuery(c.r.URL.RawQuery); err != nil {
		return refuse(http.StatusBadRequest, "the query is malformed: %v", err)
	}
	if route.roles == nil {
		return route.serve(c)
	}
	if err := route.checkParameters(c.query); err != nil {
		return err
	}
	done, err := c.limits.wait(c.ctx, c.token.Name, route.bulk)
	if err != nil {
		return err
	}
	defer done()
	// A page is blinded until its reader asks, since it may be on a shared screen.
	c.unblind = c.token.Can(config.RoleUnblinded) && (!route.page || c.query.Get("unblind") == "true")
	return route.serve(c)
}

// checkParameters refuses a misspelt parameter, which would silently widen a question.
func (r route) checkParameters(query url.Values) error {
	if !strings.Contains(r.pattern, " /api/") {
		return nil
	}
	for name := range query {
		if strings.HasPrefix(name, keyPrefix) {
			name = keyParameter
		}
		if len(r.parameters) == 0 {
			return refuse(http.StatusBadRequest, "there is no parameter %.80q here, nor any other", name)
		} else if !slices.Contains(r.parameters, name) {
			return refuse(http.StatusBadRequest, "there is no parameter %.80q here: use %s", name, strings.Join(r.parameters, ", "))
		}
	}
	return nil
}

// refusal is an error with its own status.
type refusal struct {
	status int
	text   string
}

func (r *refusal) Error() string { return r.text }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

func statusOf(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.status
	}
	_, badConfig := errors.AsType[*config.Error](err)
	switch {
	case errors.Is(err, catalog.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, catalog.ErrConflict):
		return http.StatusConflict
	case badConfig, errors.Is(err, ErrInvalid), errors.Is(err, result.ErrBadQuery):
		return http.StatusBadRequest
	case errors.Is(err, result.ErrBlinded):
		return http.StatusForbidden
	case errors.Is(err, stream.ErrTooLarge):
		return http.StatusRequestEntityTooLarge
	}
	return http.StatusServiceUnavailable
}

func (c *call) reply(body any) error { return c.replyWith(http.StatusOK, body) }

func (c *call) replyWith(status int, body any) error {
	data, err := json.Marshal(body, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.EscapeForHTML(true))
	if err != nil {
		return err
	}
	return c.send(status, "application/json", append(data, '\n'))
}

// send fails only before it has written anything. After that there is nobody left to tell.
func (c *call) send(status int, contentType string, body []byte) error {
	if err := c.recordLooks(); err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", contentType)
	c.w.WriteHeader(status)
	_, _ = c.w.Write(body)
	return nil
}
