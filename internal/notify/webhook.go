package notify

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/outbound"
)

const (
	// maxOwed bounds the messages in memory. With that many refused, later ones wait.
	maxOwed = 1000
	// longestRetry is about how often a message is tried that the endpoint keeps refusing.
	longestRetry = 10 * time.Minute
	// saveEvery lets the deliveries of a burst share a commit. A crash repeats at most this much of them.
	saveEvery = 100 * time.Millisecond
)

var errGone = errors.New("the endpoint answered 410 Gone, and is left alone until the receivers change or monitord restarts")

// A webhook posts the messages of each hypothesis one at a time, so a resolution never overtakes its alarm,
// and those of different hypotheses side by side.
type webhook struct {
	*destination
	keys [][]byte
	next map[*destination]uint64 // for each feed, the first message that is not yet taken
	owed []*delivery             // in order

	// width is how many requests may be under way. It grows by one with each success, and is 1 after an outage.
	width, underWay int
	pauses          *outbound.Retries
	pausedUntil     time.Time
	gone            bool
	savedAt         time.Time
}

type hypothesis struct{ monitor, key string }

type delivery struct {
	*message
	feed       *destination
	hypothesis hypothesis
	retries    *outbound.Retries // nil until the endpoint has refused it
	due        time.Time
	underWay   bool
}

type attempt struct {
	*delivery
	err error
}

func newWebhook(d *destination, c *config.Webhook) *webhook {
	return &webhook{
		destination: d, keys: c.SigningKeys(), next: map[*destination]uint64{}, width: 1, pauses: outbound.NewRetries(longestPause),
	}
}

func (w *webhook) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer cancel()
	arrived, ended := make(chan struct{}, 1), make(chan attempt, outbound.MaxRequests)
	tasks.Go(func() { w.watch(ctx, arrived) })
	for ctx.Err() == nil {
		if err := w.take(); err != nil {
			return err
		}
		due := w.dispatch(func(d *delivery) { tasks.Go(func() { ended <- attempt{d, w.post(ctx, d.message)} }) })
		select {
		case a := <-ended:
			w.finish(ctx, a)
		case <-arrived:
		case <-time.After(time.Until(due)):
		case <-ctx.Done():
		}
		for len(ended) > 0 || w.underWay > 0 && ctx.Err() != nil {
			w.finish(ctx, <-ended)
		}
		if err := w.settle(); err != nil {
			return err
		}
	}
	return w.saveOwed()
}

// watch signals each time that the outbox has grown. A store that fails shows in the next read.
func (w *webhook) watch(ctx context.Context, arrived chan<- struct{}) {
	for more := true; more; {
		next := w.store.Bounds(w.name()).Next
		select {
		case arrived <- struct{}{}:
		default:
		}
		more = w.store.Wait(ctx, w.name(), next) == nil
	}
}

// take fills owed from the feeds, in order.
func (w *webhook) take() error {
	add := func(feed *destination, from uint64, limit int) error {
		messages, err := feed.read(from, limit)
		for _, m := range messages {
			w.owed = append(w.owed, &delivery{message: m, feed: feed, hypothesis: hypothesis{m.record.Monitor, m.record.Key.String()}})
			w.next[feed] = max(w.next[feed], m.ordinal+1)
		}
		return err
	}
	for _, feed := range w.feeds {
		if _, begun := w.next[feed]; !begun {
			w.next[feed] = feed.progress.Next
			for _, ordinal := range feed.progress.Owed {
				if err := add(feed, ordinal, 1); err != nil {
					return err
				}
			}
		}
		if room := maxOwed - len(w.owed); room > 0 && w.next[feed] < w.store.Bounds(feed.name()).Next {
			if err := add(feed, w.next[feed], room); err != nil {
				return err
			}
		}
	}
	return w.store.Err()
}

// dispatch starts the messages that are due and first of their hypothesis. It returns when to look again.
func (w *webhook) dispatch(start func(*delivery)) (due time.Time) {
	now := time.Now()
	if due = now.Add(longestRetry); w.underWay > 0 {
		due = now.Add(time.Second) // to save what has been delivered beside a slow request
	}
	if w.gone {
		return due
	} else if now.Before(w.pausedUntil) {
		return w.pausedUntil
	}
	held := map[hypothesis]bool{}
	for _, d := range w.owed {
		switch {
		case w.underWay >= w.width:
			return due
		case held[d.hypothesis], d.underWay:
		case !now.Before(d.due):
			d.underWay = true
			w.underWay++
			start(d)
		case d.due.Before(due):
			due = d.due
		}
		held[d.hypothesis] = true
	}
	return due
}

func (w *webhook) finish(ctx context.Context, a attempt) {
	a.underWay = false
	w.underWay--
	status, answered := errors.AsType[*outbound.StatusError](a.err)
	switch now := time.Now(); {
	case a.err == nil:
		w.owed = slices.DeleteFunc(w.owed, func(d *delivery) bool { return d == a.delivery })
		if now.Before(w.pausedUntil) || w.gone {
			return // it was sent before the failure
		}
		w.width = min(w.width+1, outbound.MaxRequests)
		w.pauses.Reset()
		if !slices.ContainsFunc(w.owed, func(d *delivery) bool { return d.retries != nil }) {
			w.report(nil)
		}
	case ctx.Err() != nil:
	case answered && status.Code == http.StatusGone:
		w.gone = true
		w.report(errGone)
	case answered && refusesMessage(status):
		if a.retries == nil {
			a.retries = outbound.NewRetries(longestRetry)
		}
		a.due = now.Add(a.retries.Next(a.err))
		w.report(a.err)
	default:
		// Requests that fail together are one outage, and don't each double the pause.
		if !now.Before(w.pausedUntil) {
			w.pausedUntil = now.Add(w.pauses.Next(a.err))
		} else if answered {
			w.pausedUntil = later(w.pausedUntil, now.Add(status.RetryAfter))
		}
		w.width = 1
		w.report(a.err)
	}
}

// refusesMessage tells an answer that may be about one message from a sign that the endpoint is down or overloaded.
func refusesMessage(status *outbound.StatusError) bool {
	return status.RetryAfter == 0 && status.Code != http.StatusTooManyRequests && status.Code <= http.StatusInternalServerError
}

// settle forgets the messages that are too old, and saves what is owed.
func (w *webhook) settle() error {
	busy := w.underWay > 0 || len(w.owed) > 0 && !w.failing.Load()
	if busy && time.Since(w.savedAt) < saveEvery {
		return nil
	}
	w.savedAt = time.Now()
	w.owed = slices.DeleteFunc(w.owed, func(d *delivery) bool { return !d.underWay && w.abandon(d.message) })
	return w.saveOwed()
}

func (w *webhook) saveOwed() error {
	for feed, next := range w.next {
		p := progress{Next: next}
		for _, d := range w.owed {
			if d.feed == feed {
				p.Owed = append(p.Owed, d.ordinal)
			}
		}
		if err := feed.save(p); err != nil {
			return err
		}
	}
	return nil
}

func (w *webhook) post(ctx context.Context, m *message) error {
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
	return err
}
