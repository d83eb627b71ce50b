package notify

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/result"
)

// The values of the label alertname.
const (
	alarmAlert    = "MonitordAlarm"
	staleAlert    = "MonitordAlarmStale"
	decisionAlert = "MonitordDecision"
)

const (
	// lease is how long an alert fires unless it is sent again. It is long, because a daemon that is down is no recovery.
	lease = time.Hour
	// resolvedRepeats is for how long a resolution is sent again, as Alertmanager asks.
	resolvedRepeats = 5 * time.Minute
)

// postable is an alert as Alertmanager's API v2 takes it.
type postable struct {
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations"`
	StartsAt     time.Time         `json:"startsAt"`
	EndsAt       time.Time         `json:"endsAt"`
	GeneratorURL string            `json:"generatorURL,omitzero"`
}

type alert struct {
	postable
	lease    time.Duration
	resolved bool
	unsent   bool
	forgetAt time.Time // zero for one that fires until further notice, or is yet to be delivered

	// An alarm's n, and since when that has stood still.
	n          int64
	observedAt time.Time
}

func (a *alert) name() string { return a.Labels["alertname"] }

func (a *alert) resolve(at time.Time) {
	if !a.resolved {
		a.resolved, a.unsent, a.EndsAt = true, true, later(at, a.StartsAt)
	}
}

func (a *alert) prepare(now time.Time) postable {
	if !a.resolved && a.forgetAt.IsZero() {
		a.EndsAt = later(now, a.StartsAt).Add(a.lease)
	}
	return a.postable
}

func (a *alert) delivered(now time.Time) {
	a.unsent = false
	switch {
	case !a.forgetAt.IsZero():
	case a.resolved:
		a.forgetAt = now.Add(resolvedRepeats)
	case a.name() == decisionAlert:
		a.forgetAt = a.EndsAt
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// A board is the alerts that one Alertmanager is being told of, by their labels.
type board map[string]*alert

func identity(labels map[string]string) string { return string(canonical.JSON(labels)) }

// raise fires an alert, or renews the text of one that is firing.
func (b board) raise(p postable) *alert {
	id := identity(p.Labels)
	a := b[id]
	if a == nil || a.resolved || a.name() == decisionAlert {
		a = &alert{postable: p, lease: lease, observedAt: p.StartsAt}
		b[id] = a
	}
	a.Annotations, a.unsent = p.Annotations, true
	return a
}

// describe keeps whatever can change out of the labels, which are an alert's identity.
func describe(c *config.Alertmanager, name string, r result.Record, summary string, start time.Time) postable {
	p := postable{
		Labels:      map[string]string{"alertname": name, "monitor": r.Monitor},
		Annotations: map[string]string{"summary": summary, "id": r.ID, "direction": r.Direction, "record": string(canonical.JSON(r))},
		StartsAt:    start,
	}
	maps.Copy(p.Labels, c.Labels)
	if name == decisionAlert {
		p.Labels["verdict"] = r.Verdict.String()
	}
	for _, field := range slices.Sorted(maps.Keys(r.Key)) {
		p.Labels[freeLabel(p.Labels, field)] = r.Key[field]
	}
	if name == alarmAlert && r.Change != nil && r.Change.Escalation > 0 {
		// Alertmanager sends a notification only for an alert that is new to it.
		p.Labels[freeLabel(p.Labels, "escalation")] = strconv.Itoa(r.Change.Escalation)
	}
	if name == decisionAlert { // so that two releases that fail within the hour are two alerts
		p.Labels[freeLabel(p.Labels, "run")] = strconv.Itoa(r.Run)
	}
	if c.Dashboard != "" {
		p.GeneratorURL, _ = url.JoinPath(c.Dashboard, "monitors", r.Monitor)
	}
	return p
}

var notInLabel = regexp.MustCompile(`\W`)

// freeLabel makes a field's name into a valid label name that is not taken.
func freeLabel(labels map[string]string, field string) string {
	name := notInLabel.ReplaceAllString(field, "_")
	for {
		_, taken := labels[name]
		if !taken && !slices.Contains(config.AlertLabels, name) && strings.TrimLeft(name, "0123456789") == name {
			return name
		}
		name = "key_" + name
	}
}
