package notify

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/monitord/monitord/internal/base/wait"
)

// adoptFormer opens the outboxes of receivers that the config no longer has. One that was only renamed is known
// by its address, and becomes a feed of its heir. The others are returned.
func (n *Notifier) adoptFormer(current []*outbox) (stranded []*outbox, err error) {
	for _, queue := range n.store.Queues() {
		name, ours := strings.CutPrefix(queue, storePrefix)
		if !ours || slices.ContainsFunc(current, func(o *outbox) bool { return o.receiver == name }) {
			continue
		}
		former := &outbox{store: n.store, receiver: name}
		saved, err := former.saved()
		if err != nil {
			return nil, fmt.Errorf("former receiver %s: %w", name, err)
		}
		if !former.bequeath(saved, current) {
			former.add(name, "", nil, n.log.With("receiver", name)).resume(saved[name])
			stranded = append(stranded, former)
		}
	}
	for _, box := range current {
		for _, d := range box.destinations {
			if err := d.sortFeeds(); err != nil {
				return nil, err
			}
		}
	}
	return stranded, nil
}

// bequeath gives the outbox to the first receiver that has any of its addresses, and reports whether there is one.
func (o *outbox) bequeath(saved map[string]progress, current []*outbox) bool {
	for _, box := range current {
		for _, heir := range box.destinations {
			for id, p := range saved {
				if p.Address == heir.address {
					feed := o.add(id, p.Address, nil, nil)
					feed.resume(p)
					heir.feeds = append(heir.feeds, feed)
				}
			}
		}
		if len(o.destinations) > 0 {
			return true
		}
	}
	return false
}

// sortFeeds puts first the one that has waited longest. A name that is changed back can have the older backlog.
func (d *destination) sortFeeds() error {
	since := map[*destination]time.Time{}
	for _, feed := range d.feeds {
		oldest, err := feed.read(feed.progress.first(), 1)
		if err != nil {
			return err
		}
		if len(oldest) > 0 {
			since[feed] = oldest[0].Queued
		} else if feed == d {
			since[feed] = time.Now().Add(giveUpAfter) // all that it gets is newer
		}
	}
	slices.SortStableFunc(d.feeds, func(a, b *destination) int { return since[a].Compare(since[b]) })
	return nil
}

// expire gives up on a stranded outbox's messages as they grow old, until ctx ends.
func (d *destination) expire(ctx context.Context) error {
	for wait.For(ctx, time.Hour) {
		for p := d.progress; d.pending() > 0; {
			oldest, err := d.read(p.first(), 1)
			if err != nil {
				return err
			} else if len(oldest) == 0 || !d.abandon(oldest[0]) {
				break
			}
			if len(p.Owed) > 0 {
				p.Owed = p.Owed[1:]
			} else {
				p.Next = oldest[0].ordinal + 1
			}
			if err := d.save(p); err != nil {
				return err
			}
		}
	}
	return nil
}
