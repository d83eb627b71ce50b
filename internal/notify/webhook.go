package notify

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/outbound"
	"github.com/monitord/monitord/internal/base/wait"
)

const (
	// maxOwed bounds the messages in memory. With that many refused, later ones wait.
	maxOwed = 1000
	// longestRetry is about how often a message is tried that the endpoint keeps refusing.
	longestRetry = 10 * time.Minute
)

var errGone = errors.New("the endpoint answered 410 Gone, and is left alone until the receivers change or monitord restarts")

// A webhook posts messages one at a time. One that the endpoint refuses holds back only the later
// messages of its own hypothesis, so a resolution never overtakes its alarm.
type webhook struct {
	*destination
	keys [][]byte
	owed []*delivery // in order
	next uint64
	gone bool
}

type delivery struct {
	*message
	retries *outbound.Retries
	due     time.Time
	done    bool
}

func newWebhook(d *destination, c *config.Webhook) *webhook {
	return &webhook{destination: d, keys: c.SigningKeys(), next: d.progress.Next}
}

func (w *webhook) run(ctx context.Context) error {
	for _, ordinal := range w.progress.Owed {
		if err := w.take(ordinal, 1); err != nil {
			return err
		}
	}
	pauses := outbound.NewRetries(longestPause)
	for ctx.Err() == nil {
		if err := w.take(w.next, min(pageSize, maxOwed-len(w.owed))); err != nil {
			return err
		}
		due, down := w.round(ctx)
		if err := w.settle(); err != nil {
			return err
		}
		if down != nil {
			wait.For(ctx, pauses.Next(down))
			continue
		}
		pauses.Reset()
		awaited := w.next
		if len(w.owed) >= maxOwed {
			awaited = math.MaxUint64
		}
		if err := w.await(ctx, awaited, due); err != nil {
			return err
		}
	}
	return nil
}

func (w *webhook) take(from uint64, limit int) error {
	messages, err := w.read(from, limit)
	for _, m := range messages {
		w.owed = append(w.owed, &delivery{message: m, retries: outbound.NewRetries(longestRetry)})
		w.next = max(w.next, m.ordinal+1)
	}
	return err
}

// round tries the messages that are due. It returns when the next will be, or why the endpoint takes none at all.
func (w *webhook) round(ctx context.Context) (due time.Time, down error) {
	type hypothesis struct{ monitor, key string }
	held := map[hypothesis]bool{}
	due = time.Now().Add(longestRetry)
	var refusal error
	for _, d := range w.owed {
		h := hypothesis{d.record.Monitor, d.record.Key.String()}
		if held[h] {
			continue
		}
		if !time.Now().Before(d.due) {
			err := w.post(ctx, d.message)
			if d.done = err == nil; d.done {
				continue
			}
			if ctx.Err() != nil {
				return due, err
			}
			if !refusesMessage(err) {
				w.report(err)
				return due, err
			}
			refusal, d.due = cmp.Or(refusal, err), time.Now().Add(d.retries.Next(err))
		}
		held[h] = true
		if d.due.Before(due) {
			due = d.due
		}
	}
	if refusal != nil || len(held) == 0 && len(w.owed) > 0 {
		w.report(refusal)
	}
	return due, nil
}

// refusesMessage tells an answer that may be about one message from a sign that the endpoint is down or overloaded.
func refusesMessage(err error) bool {
	status, ok := errors.AsType[*outbound.StatusError](err)
	return ok && status.RetryAfter == 0 && status.Code != http.StatusTooManyRequests && status.Code <= http.StatusInternalServerError
}

// settle forgets the messages that were delivered or are too old, and saves the rest.
func (w *webhook) settle() error {
	w.owed = slices.DeleteFunc(w.owed, func(d *delivery) bool { return d.done || w.abandon(d.message) })
	p := progress{Next: w.next}
	for _, d := range w.owed {
		p.Owed = append(p.Owed, d.ordinal)
	}
	return w.save(p)
}

func (w *webhook) post(ctx context.Context, m *message) error {
	if w.gone {
		return errGone
	}
	now := time.Now()
	var signatures []string
	for _, key := range w.keys {
		signer, err := webhooks.NewWebhookRaw(key)
		if err != nil {
			return err
		}
		signature, err := signer.Sign(m.record.ID, now, m.Record)
		if err != nil {
			return err
		}
		signatures = append(signatures, signature)
	}
	header := http.Header{"Content-Type": {"application/json"}}
	header.Set(webhooks.HeaderWebhookID, m.record.ID)
	header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(webhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	_, err := w.client.Post(ctx, "", header, m.Record, answerLimit)
	if status, ok := errors.AsType[*outbound.StatusError](err); ok && status.Code == http.StatusGone {
		w.gone = true
		return errGone
	}
	return err
}
