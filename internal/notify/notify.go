// Package notify delivers decisions to Alertmanagers and webhooks, at least once each.
//
// Every receiver has an outbox in the store and every server a goroutine, so none waits for another.
package notify

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"log/slog"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/outbound"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/store"
)

// Engine tells which alarms are firing in the partition whose store a Notifier has.
type Engine interface {
	Monitors(context.Context) ([]engine.Status, error)
	States(context.Context, result.Query) (records []result.Record, next string, err error)
}

// Notifier empties the outboxes of one store.
type Notifier struct {
	store    *store.Store
	engine   Engine
	log      *slog.Logger
	connect  func(config.Secret, config.Credentials) (*outbound.Client, error)
	outboxes atomic.Pointer[[]*outbox]

	// boards outlive a Run, so that an alarm that a reload ends is still resolved.
	boards map[string]board
}

// New returns a Notifier that does nothing until it is run.
func New(st *store.Store, e Engine, log *slog.Logger) *Notifier {
	n := &Notifier{store: st, engine: e, log: log, connect: outbound.New}
	n.outboxes.Store(new([]*outbox))
	return n
}

// Run delivers until ctx ends, when it returns nil, or the store fails. It may be called again, with other receivers.
func (n *Notifier) Run(ctx context.Context, receivers []config.Receiver) error {
	var outboxes []*outbox
	var senders []func(context.Context) error
	boards := map[string]board{}
	for _, r := range receivers {
		box, err := n.openOutbox(r)
		if err != nil {
			return fmt.Errorf("receiver %s: %w", r.Name, err)
		}
		outboxes = append(outboxes, box)
		for _, d := range box.destinations {
			defer d.client.Close()
			if r.Webhook != nil {
				senders = append(senders, newWebhook(d, r.Webhook).run)
				continue
			}
			if boards[d.id] = n.boards[d.id]; boards[d.id] == nil {
				boards[d.id] = board{}
			}
			senders = append(senders, (&alertmanager{d, r.Alertmanager, n.engine, boards[d.id]}).run)
		}
	}
	stranded, err := n.adoptFormer(outboxes)
	if err != nil {
		return err
	}
	for _, box := range stranded {
		outboxes, senders = append(outboxes, box), append(senders, box.destinations[0].expire)
	}
	n.outboxes.Store(&outboxes)
	n.boards = boards

	group, ctx := errgroup.WithContext(ctx)
	for _, send := range senders {
		group.Go(func() error { return send(ctx) })
	}
	<-ctx.Done()
	return group.Wait()
}

func (n *Notifier) openOutbox(r config.Receiver) (*outbox, error) {
	box := &outbox{store: n.store, receiver: r.Name}
	add := func(id string, address config.Secret, credentials config.Credentials) error {
		client, err := n.connect(address, credentials)
		if err == nil {
			// The kind is part of an address, so that no webhook inherits from an Alertmanager.
			sum := sha256.Sum256(fmt.Append(nil, r.Webhook != nil, address.Reveal()))
			box.add(id, hex.EncodeToString(sum[:8]), client, n.log.With("receiver", r.Name, "server", client.Host()))
		}
		return err
	}
	if r.Webhook != nil {
		if err := add(r.Name, r.Webhook.URL, r.Webhook.Credentials); err != nil {
			return nil, err
		}
		return box, box.load()
	}
	for _, peer := range r.Alertmanager.URL {
		sum := sha256.Sum256([]byte(peer.Reveal()))
		if err := add(fmt.Sprintf("%s/%x", r.Name, sum[:4]), peer, r.Alertmanager.Credentials); err != nil {
			return nil, err
		}
	}
	return box, box.load()
}

// Status is how a receiver is doing. With several peers, Pending and Failing are those of the worst.
type Status struct {
	Receiver  string
	Pending   uint64
	Abandoned uint64 // messages given up on since Run began
	Failing   bool
	// Stranded says that the config no longer has the receiver, for which messages are waiting.
	Stranded bool
}

// Problem says what is wrong with the receiver, if anything.
func (s Status) Problem() string {
	switch {
	case s.Stranded:
		return fmt.Sprintf("receiver %s: it is no longer in the config, and decisions are waiting for it: "+
			"put it back under this name or with its old url, or they are dropped in three days", s.Receiver)
	case s.Failing:
		return fmt.Sprintf("receiver %s: deliveries fail, and are being retried", s.Receiver)
	}
	return ""
}

// Status has an entry for each receiver of the latest Run, and for any former one with messages left.
// It is safe for concurrent use.
func (n *Notifier) Status() (statuses []Status) {
	for _, box := range *n.outboxes.Load() {
		if s := box.status(); box.destinations[0].client != nil || s.Pending+s.Abandoned > 0 {
			statuses = append(statuses, s)
		}
	}
	return statuses
}
