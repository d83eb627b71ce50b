package stream

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/mod/semver"
)

// A source's lane is the two subjects that hold its rows alone: that of publishers, and one for what the daemon
// has packed. A partition may pass over the lanes of other partitions' sources. All read controlSubject.
const packedPrefix = controlSubject + "."

// maxLanes keeps a consumer's filters within the size of one request.
const maxLanes = 2000

// Lane names the source whose lane the message is in, unless it is for every partition.
func (m *Message) Lane() (source string, ok bool) { return laneOf(m.Subject) }

func laneOf(subject string) (source string, ok bool) {
	if source, ok = strings.CutPrefix(subject, ObservationPrefix); ok {
		return source, true
	}
	return strings.CutPrefix(subject, packedPrefix)
}

// AppendToLane is Append for an entry that only the readers of its source need. Some monitor must have that source.
func (b *Bus) AppendToLane(ctx context.Context, e Entry) (uint64, error) {
	lane, _ := b.lanes.LoadOrStore(e.Source, &groups{})
	return b.append(ctx, lane.(*groups), packedPrefix+e.Source, e)
}

// Lanes opens the observation stream so that Deliver may leave out the lanes of other sources than these.
func (b *Bus) Lanes(sources []string) Log {
	log := b.log(Observations)
	if len(sources) > maxLanes || semver.Compare("v"+b.Conn().ConnectedServerVersion(), "v2.10.0") < 0 {
		return log
	}
	log.filters = []string{controlSubject}
	for _, source := range sources {
		log.filters = append(log.filters, ObservationPrefix+source, packedPrefix+source)
	}
	return log
}

// End returns a message that every partition reads, and that comes after all that is stored now.
// A full stream takes none, but then every partition reads every lane.
func (b *Bus) End(ctx context.Context) (uint64, error) {
	log := b.log(Observations)
	state, err := log.State(ctx)
	if err != nil || state.First > state.Last {
		return state.Last, err
	}
	last, err := log.Next(ctx, state.Last)
	if err != nil || last.Subject == controlSubject {
		return state.Last, err
	}
	seq, err := b.Append(ctx, Entry{Kind: Passed})
	if errors.Is(err, ErrFull) {
		return state.Last, nil
	}
	return seq, err
}

// LaneMessages returns, in order, the first messages after one sequence and up to another in the lanes wanted.
func (b *Bus) LaneMessages(ctx context.Context, wanted func(source string) bool, after, upTo uint64, limit int) ([]*Message, error) {
	found, err := b.js.Stream(ctx, Observations)
	if err != nil {
		return nil, err
	}
	info, err := found.Info(ctx, jetstream.WithSubjectFilter(anySubject))
	if err != nil {
		return nil, err
	}
	var all []*Message
	log := b.log(Observations)
	for subject := range info.State.Subjects {
		if source, ok := laneOf(subject); !ok || !wanted(source) {
			continue
		}
		if len(all) == limit {
			upTo = min(upTo, all[limit-1].Seq)
		}
		more, err := log.between(ctx, subject, after+1, upTo+1, limit)
		if err != nil {
			return nil, err
		}
		all = append(all, more...)
		slices.SortFunc(all, func(a, b *Message) int { return cmp.Compare(a.Seq, b.Seq) })
		all = all[:min(len(all), limit)]
	}
	return all, nil
}
