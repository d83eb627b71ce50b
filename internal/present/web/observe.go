package web

import (
	"bytes"
	"net/http"
	"strings"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/stream"
)

const maxIdempotencyKey = 1024

// observe leaves the body's rows to the engine, which keeps each bad one with its reason. That covers CloudEvents
// too: the decoder knows a structured one by its members, and a binary one is its data with a key in the headers.
func (c *call) observe() error {
	source, key := c.r.PathValue("source"), stream.Key(c.r.Header)
	wait, err := c.flag("wait")
	switch {
	case err != nil:
		return err
	case !config.ValidName(source):
		return refuse(http.StatusNotFound, "%.80q is not the name of a source", source)
	case len(key) > maxIdempotencyKey:
		return refuse(http.StatusBadRequest, "the idempotency key is longer than %d bytes", maxIdempotencyKey)
	case c.backend.TakesTables(c.ctx, source):
		return c.uploadFile()
	case isTable(c.r.Header.Get("Content-Type")):
		return refuse(http.StatusUnsupportedMediaType,
			"the body must be JSON: post a CSV or TSV file to uploads in place of observations, or use `monitord send`")
	}
	body, err := c.body()
	if err != nil {
		return err
	} else if len(bytes.TrimSpace(body)) == 0 {
		return refuse(http.StatusBadRequest, "the body is empty: send a JSON object, an array of them, or JSON Lines")
	}
	if err := c.backend.Ingest(c.ctx, source, key, body); err != nil {
		return err
	}
	if isOneEvent(c.r.Header) && !wait {
		return nil // Knative's broker takes any body but an event for a failure
	}
	// The body is stored, so an error from here on would only make its sender count it twice.
	return c.reply(api.Stored{Stored: true, Counted: wait && c.caughtUp(time.Minute)})
}

func isTable(contentType string) bool {
	contentType = strings.ToLower(contentType)
	return strings.HasPrefix(contentType, "text/csv") || strings.HasPrefix(contentType, "text/tab-separated-values") ||
		strings.HasPrefix(contentType, "multipart/")
}

// isOneEvent reports whether a request is a CloudEvent, in binary or structured mode.
func isOneEvent(header http.Header) bool {
	return header.Get("Ce-Specversion") != "" || strings.HasPrefix(strings.ToLower(header.Get("Content-Type")), "application/cloudevents+")
}
