package config

import (
	"encoding/base64"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Receiver is a place that decisions and alarms are sent to.
type Receiver struct {
	Name         string        `json:"name" required:"true" doc:"What a monitor's notify calls it."`
	Alertmanager *Alertmanager `json:"alertmanager,omitzero" doc:"An Alertmanager, or a cluster of them."`
	Webhook      *Webhook      `json:"webhook,omitzero" doc:"A signed webhook."`
}

// Alertmanager is the peers of one Alertmanager cluster.
type Alertmanager struct {
	URL        []Secret          `json:"url" required:"true" doc:"Such as http://localhost:9093. For a cluster, list every peer, not a load balancer."`
	Labels     map[string]string `json:"labels,omitempty" doc:"Added to every alert, for routing."`
	Resend     Duration          `json:"resend,omitzero" doc:"How often firing alerts are sent again. Default: 1m."`
	StaleAfter Duration          `json:"stale_after,omitzero" doc:"An alarm with no observation for this long raises a second alert that says so. Default: 5m."`
	Dashboard  string            `json:"dashboard,omitzero" doc:"The URL at which people reach this monitord, for the link in an alert."`
	Credentials
}

// Webhook is an endpoint that follows Standard Webhooks.
type Webhook struct {
	URL       Secret `json:"url" required:"true" doc:"Where to post."`
	Secret    Secret `json:"secret" required:"true" doc:"The signing key: whsec_ and the base64 of 24 to 64 random bytes."`
	OldSecret Secret `json:"old_secret,omitzero" doc:"While the key is being changed, the one before. Both sign."`
	Credentials
}

// SigningKeys returns the decoded secrets of a webhook that has been checked.
func (w *Webhook) SigningKeys() (keys [][]byte) {
	for _, secret := range []Secret{w.Secret, w.OldSecret} {
		if key, err := signingKey(secret); err == nil {
			keys = append(keys, key)
		}
	}
	return keys
}

func signingKey(secret Secret) ([]byte, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret.Reveal(), "whsec_"))
	if err != nil || len(key) < 24 || len(key) > 64 {
		return nil, errors.New("is not whsec_ and the base64 of 24 to 64 bytes: make one with `echo whsec_$(openssl rand -base64 32)`")
	}
	return key, nil
}

func (r *Receiver) check(p problems) {
	switch {
	case r.Alertmanager == nil && r.Webhook == nil:
		p.add("", "has nowhere to send to: add alertmanager or webhook")
	case r.Alertmanager != nil && r.Webhook != nil:
		p.add("webhook", "can't share a receiver with alertmanager: make it a receiver of its own")
	case r.Webhook != nil:
		r.Webhook.check(p.in("webhook"))
	default:
		r.Alertmanager.check(p.in("alertmanager"))
	}
}

func (w *Webhook) check(p problems) {
	checkURL(p.in("url"), w.URL, "http", "https")
	w.Credentials.check(p)
	if _, err := signingKey(w.Secret); err != nil {
		p.add("secret", "%v", err)
	}
	if _, err := signingKey(w.OldSecret); err != nil && w.OldSecret != "" {
		p.add("old_secret", "%v", err)
	}
}

var labelName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// AlertLabels are the labels that monitord sets on an alert itself.
var AlertLabels = []string{"alertname", "monitor", "verdict"}

func (a *Alertmanager) check(p problems) {
	orDefault(&a.Resend, Duration(time.Minute))
	orDefault(&a.StaleAfter, Duration(5*time.Minute))
	if a.Resend < Duration(time.Second) || a.Resend > Duration(15*time.Minute) {
		p.add("resend", "must be between 1s and 15m")
	}
	a.Credentials.check(p)
	if len(a.URL) == 0 {
		p.add("url", "is empty: give the address of each peer")
	}
	for i, peer := range a.URL {
		at := p.in("url").item(i)
		checkURL(at, peer, "http", "https")
		checkBase(at, peer)
		if slices.Index(a.URL, peer) < i {
			at.add("", "is listed twice: remove one")
		}
	}
	if a.Dashboard != "" {
		checkURL(p.in("dashboard"), Secret(a.Dashboard), "http", "https")
	}
	for name := range a.Labels {
		if !labelName.MatchString(name) {
			p.in("labels").add(name, "is not a label name: use letters, digits and _, and no digit first")
		} else if slices.Contains(AlertLabels, name) {
			p.in("labels").add(name, "is set by monitord: choose another name")
		}
	}
}

var apiPath = regexp.MustCompile(`/api/v[12]/(alerts|query|query_range)/?$`)

// checkBase catches the address of an API call, where that of the server is wanted.
func checkBase(p problems, address Secret) {
	if path := apiPath.FindString(address.Reveal()); path != "" {
		p.add("", "is the server's address: leave out %s", path)
	}
}
