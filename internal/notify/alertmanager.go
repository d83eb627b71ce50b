package notify

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/base/outbound"
	"github.com/monitord/monitord/internal/base/wait"
	"github.com/monitord/monitord/internal/result"
)

// engineTimeout is how long alerts wait for an engine that is busy or stuck.
const engineTimeout = 10 * time.Second

// An alertmanager feeds one peer. The outbox tells it of each decision at once. Which alarms are still
// firing it asks the engine, before each resend, so that needs no stored state of its own.
type alertmanager struct {
	*destination
	config *config.Alertmanager
	engine Engine
	board  board
}

func (a *alertmanager) run(ctx context.Context) error {
	pauses := outbound.NewRetries(longestPause)
	var resendAt time.Time
	for ctx.Err() == nil {
		feed := a.destination
		if i := slices.IndexFunc(a.feeds, func(d *destination) bool { return d.pending() > 0 }); i >= 0 {
			feed = a.feeds[i]
		}
		messages, err := feed.read(feed.progress.Next, pageSize)
		if err != nil {
			return err
		}
		for _, m := range messages {
			a.absorb(m)
		}
		if now := time.Now(); !now.Before(resendAt) {
			a.refresh(ctx, now)
			resendAt = now.Add(time.Duration(a.config.Resend))
		}
		failure := a.send(ctx)
		next := feed.progress.Next
		for _, m := range messages {
			if failure != nil && !a.abandon(m) {
				break
			}
			next = m.ordinal + 1
		}
		if err := feed.save(progress{Next: next}); err != nil {
			return err
		}
		if failure != nil {
			wait.For(ctx, pauses.Next(failure))
			// A peer that was down may have lost its alerts, and the outbox may be behind the engine.
			resendAt = time.Time{}
			continue
		}
		pauses.Reset()
		if len(messages) > 0 {
			continue
		}
		if err := a.await(ctx, a.progress.Next, resendAt); err != nil {
			return err
		}
	}
	return nil
}

func (a *alertmanager) absorb(m *message) {
	raise := func(name string) *alert {
		return a.board.raise(describe(a.config, name, m.record, m.Summary, m.Queued))
	}
	switch m.record.Verdict {
	case decision.Alarm:
		raise(alarmAlert).n = m.record.N
	case decision.Resolved:
		raise(alarmAlert).resolve(m.Queued)
		if stale := a.board[identity(describe(a.config, staleAlert, m.record, "", m.Queued).Labels)]; stale != nil {
			stale.resolve(m.Queued)
		}
	default:
		raise(decisionAlert)
	}
}

// refresh brings the alarms into line with the engine, and marks everything to be sent again.
// While the engine can't be asked, what was firing goes on firing.
func (a *alertmanager) refresh(ctx context.Context, now time.Time) {
	firing, err := a.raiseAlarms(ctx, now)
	if err != nil && ctx.Err() == nil {
		a.log.Warn("alarms are resent as they were, since the monitors can't be read", "error", err)
	}
	maps.DeleteFunc(a.board, func(_ string, al *alert) bool {
		if al.forgetAt.IsZero() {
			over := al.resolved || al.name() == decisionAlert
			return over && min(now.Sub(al.StartsAt), now.Sub(a.started)) > giveUpAfter
		}
		return !now.Before(al.forgetAt)
	})
	for _, al := range a.board {
		if al.unsent = true; err == nil && !firing[al] && al.name() != decisionAlert {
			al.resolve(now)
		}
	}
}

func (a *alertmanager) raiseAlarms(ctx context.Context, now time.Time) (map[*alert]bool, error) {
	ctx, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	monitors, err := a.engine.Monitors(ctx)
	if err != nil {
		return nil, err
	}
	firing := map[*alert]bool{}
	for _, m := range monitors {
		if m.Verdicts[decision.Alarm] == 0 || m.ArchivedBy != "" || m.Config.Blinded || !slices.Contains(m.Config.Notify, a.receiver) {
			continue
		}
		query := result.Query{Monitor: m.Config.Name, Verdicts: []decision.Verdict{decision.Alarm}, Limit: result.MaxLimit}
		for more := true; more; more = query.Cursor != "" {
			var records []result.Record
			if records, query.Cursor, err = a.engine.States(ctx, query); err != nil {
				return nil, err
			}
			for _, r := range records {
				alarm := a.board.raise(describe(a.config, alarmAlert, r, result.Sentence(m.Config, r), now))
				firing[alarm] = true
				if alarm.n != r.N {
					alarm.n, alarm.observedAt = r.N, now
				}
				if stale := a.raiseIfStale(alarm, r, m.LastObservation, now); stale != nil {
					firing[stale] = true
				}
			}
		}
	}
	return firing, nil
}

// raiseIfStale also knows a silence that began before a restart, if the whole monitor was silent.
func (a *alertmanager) raiseIfStale(alarm *alert, r result.Record, monitorObservedAt, now time.Time) *alert {
	since := alarm.observedAt
	if !monitorObservedAt.IsZero() && monitorObservedAt.Before(since) {
		since = monitorObservedAt
	}
	if now.Sub(since) < time.Duration(a.config.StaleAfter) {
		return nil
	}
	summary := fmt.Sprintf("No observation since %s UTC. The alarm goes on until there is evidence of recovery: check the source.",
		since.UTC().Format(time.DateTime))
	stale := a.board.raise(describe(a.config, staleAlert, r, summary, now))
	// A daemon that restarts knows nothing of this alert, so it lasts only until it would be raised again.
	stale.lease = min(lease, time.Duration(a.config.StaleAfter+3*a.config.Resend))
	return stale
}

func (a *alertmanager) send(ctx context.Context) error {
	var unsent []*alert
	for _, al := range a.board {
		if al.unsent {
			unsent = append(unsent, al)
		}
	}
	for alerts := range slices.Chunk(unsent, pageSize) {
		now, body := time.Now(), make([]postable, len(alerts))
		for i, al := range alerts {
			body[i] = al.prepare(now)
		}
		_, err := a.client.Post(ctx, "api/v2/alerts", http.Header{"Content-Type": {"application/json"}}, canonical.JSON(body), answerLimit)
		if ctx.Err() == nil {
			a.report(err)
		}
		if err != nil {
			return err
		}
		for _, al := range alerts {
			al.delivered(now)
		}
	}
	return nil
}
