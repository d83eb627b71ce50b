package client

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/upload"
)

// SendPart tries for as long as patience while the daemon is busy or away. After an upload's last part, it returns
// once the daemon has counted that.
func (c *Client) SendPart(ctx context.Context, source string, part upload.Part, patience time.Duration) (api.Stored, error) {
	request := Request{
		Method: http.MethodPost, Path: Path("sources", source, "uploads", part.ID), Body: part.Body,
		Query:  url.Values{"part": {strconv.Itoa(part.Part)}, "name": {part.Name}},
		Header: http.Header{"Idempotency-Key": {part.Key}, "Content-Type": {"application/x-ndjson"}},
	}
	flags := map[string]bool{"last": part.Last, "one_look": part.OneLook, "confirm": part.Confirm, "complete": part.Complete}
	for name, set := range flags {
		if set {
			request.Query.Set(name, "true")
		}
	}
	if !part.AsOf.IsZero() {
		request.Query.Set("as_of", part.AsOf.Format(time.RFC3339Nano))
	}
	// Every part says that it is of a file, since the daemon trusts only such a part's key.
	request.Header.Set(api.FileHeader, base64.StdEncoding.EncodeToString(canonical.JSON(part.Sent)))
	answer, err := Insist[api.Stored](ctx, c, request, patience)
	if err == nil && !answer.Stored {
		err = fmt.Errorf("%s did not say that it stored the rows", c.base.Redacted())
	}
	return answer, err
}

// Insist repeats a call for as long as patience while the daemon is busy or away.
func Insist[Answer any](ctx context.Context, c *Client, request Request, patience time.Duration) (Answer, error) {
	waits := backoff.NewExponentialBackOff()
	waits.InitialInterval, waits.MaxInterval = 100*time.Millisecond, 5*time.Second
	return backoff.Retry(ctx, func() (Answer, error) {
		answer, err := Do[Answer](ctx, c, request)
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		if refusal, ok := errors.AsType[*Error](err); untrusted || ok && refusal.Status != http.StatusTooManyRequests && refusal.Status < 500 {
			err = backoff.Permanent(err)
		}
		return answer, err
	}, backoff.WithBackOff(waits), backoff.WithMaxElapsedTime(max(patience, 1))) // 0 would mean for ever
}
