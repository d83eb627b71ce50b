package web

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/base/plain"
)

const (
	maxHeaderBytes = 64 << 10
	// A request over a limit waits for up to this long, so that a client which sends one at a time is only slowed.
	longestWait = 2 * time.Second
)

// budget is what one token may ask of one kind of route. A second's worth may come at once.
type budget struct{ perSecond, atOnce int }

var (
	bulkBudget  = budget{perSecond: 50_000, atOnce: 256}
	otherBudget = budget{perSecond: 500, atOnce: 16}
)

// limits has an allowance for each token, so that one busy caller shuts out no other.
type limits struct {
	mu         sync.Mutex
	allowances map[allowanceKey]*allowance
}

type allowanceKey struct {
	token string
	budget
}

type allowance struct {
	rate    *rate.Limiter
	running chan struct{}
}

func newLimits() *limits { return &limits{allowances: map[allowanceKey]*allowance{}} }

func (l *limits) allowance(key allowanceKey) *allowance {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.allowances[key] == nil {
		l.allowances[key] = &allowance{rate.NewLimiter(rate.Limit(key.perSecond), key.perSecond), make(chan struct{}, key.atOnce)}
	}
	return l.allowances[key]
}

// wait returns once a request may run. Call done when it has.
func (l *limits) wait(ctx context.Context, token string, bulk bool) (done func(), err error) {
	b := otherBudget
	if bulk {
		b = bulkBudget
	}
	a := l.allowance(allowanceKey{token, b})
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	if a.rate.Wait(ctx) == nil {
		select {
		case a.running <- struct{}{}:
			return func() { <-a.running }, nil
		case <-ctx.Done():
		}
	}
	return nil, refuse(http.StatusTooManyRequests, "too many requests: a token may make %s of this kind a second, and %d at once",
		plain.Count(b.perSecond), b.atOnce)
}

var errTooLarge = refuse(http.StatusRequestEntityTooLarge, "the body is larger than %s bytes: send it in parts, or as a file to uploads",
	plain.Count(api.MaxBodyBytes))

// body reads the request's body, decompressed.
func (c *call) body() ([]byte, error) {
	if c.r.ContentLength > api.MaxBodyBytes {
		return nil, errTooLarge
	}
	in := http.MaxBytesReader(c.w, c.r.Body, api.MaxBodyBytes)
	switch encoding := strings.ToLower(c.r.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
	case "gzip":
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return nil, refuse(http.StatusBadRequest, "the body is not gzip: %v", err)
		}
		in = http.MaxBytesReader(c.w, io.NopCloser(unzipped), api.MaxBodyBytes)
	default:
		return nil, refuse(http.StatusUnsupportedMediaType, "the encoding %.80q is not known: use gzip, or none", encoding)
	}
	body := bytes.NewBuffer(make([]byte, 0, max(c.r.ContentLength, 0)+bytes.MinRead))
	_, err := body.ReadFrom(in)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, errTooLarge
	} else if err != nil {
		return nil, refuse(http.StatusBadRequest, "the body could not be read: %v", err)
	}
	return body.Bytes(), nil
}
