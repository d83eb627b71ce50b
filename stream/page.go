package stream

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"unicode"
)

var prefixes = map[string]string{
	Decisions: decisionPrefix, Rejected: rejectedPrefix, BlindedDecisions: blindedDecisionPrefix, BlindedRejected: blindedRejectedPrefix,
}

// maxToken keeps a subject within what NATS allows on a line of its protocol.
const maxToken = 160

// Subject is where a stream of decisions or refusals keeps those of a monitor or source. A publisher
// can make up any source, so what a subject would read as syntax becomes an underscore.
func Subject(stream, name string) string {
	// A study's metrics lie below it: checkout.bought.
	dotted := (stream == Decisions || stream == BlindedDecisions) && !strings.Contains("."+name+".", "..")
	token := strings.Map(func(r rune) rune {
		if r == '*' || r == '>' || r == '.' && !dotted || r <= ' ' || r >= unicode.MaxASCII {
			return '_'
		}
		return r
	}, name)
	if token == "" {
		token = "_"
	}
	return prefixes[stream] + token[:min(len(token), maxToken)]
}

// Page selects messages of a stream of decisions or refusals.
type Page struct {
	Name     string // of a monitor or source; empty for all
	From     uint64 // the sequence after which to start, or 0 for the start of that direction
	Backward bool
	Limit    int
}

// Page returns up to p.Limit messages, and fewer only at the end of the stream.
func (b *Bus) Page(ctx context.Context, stream string, p Page) ([]*Message, error) {
	log, subject := b.log(stream), anySubject
	if p.Name != "" {
		subject = Subject(stream, p.Name)
	}
	state, err := log.State(ctx)
	if err != nil {
		return nil, err
	}
	if !p.Backward {
		return log.between(ctx, subject, min(p.From, state.Last)+1, math.MaxUint64, p.Limit)
	}
	// NATS searches only forward. So look at ever earlier spans, each as wide as it can be without
	// holding many more messages than are wanted.
	end := state.Last + 1
	if p.From != 0 {
		end = min(end, p.From)
	}
	var page []*Message
	for width := uint64(p.Limit); end > state.First && len(page) < p.Limit; {
		width = min(width, end-state.First)
		tooMany := 2*p.Limit + 1
		found, err := log.between(ctx, subject, end-width, end, tooMany)
		if err != nil {
			return nil, err
		}
		if len(found) == tooMany {
			width = max((end-found[tooMany-1].Seq)/2, uint64(p.Limit))
			continue
		}
		slices.Reverse(found)
		page, end, width = append(page, found...), end-width, 2*width
	}
	return page[:min(len(page), p.Limit)], nil
}

// between returns the first messages on a subject from sequence lo up to, but not including, hi.
func (l *jetLog) between(ctx context.Context, subject string, lo, hi uint64, limit int) (found []*Message, err error) {
	for lo < hi && len(found) < limit {
		m, err := l.next(ctx, lo, subject)
		if errors.Is(err, ErrNoMessage) || err == nil && m.Seq >= hi {
			break
		} else if err != nil {
			return nil, err
		}
		found, lo = append(found, m), m.Seq+1
	}
	return found, nil
}

// Scan hands over the messages that a log has from one sequence up to and including another.
func Scan(ctx context.Context, log Log, from, to uint64, handle func(*Message)) error {
	for from <= to {
		m, err := log.Next(ctx, from)
		if errors.Is(err, ErrNoMessage) || err == nil && m.Seq > to {
			break
		} else if err != nil {
			return err
		}
		handle(m)
		from = m.Seq + 1
	}
	return nil
}
