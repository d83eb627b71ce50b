// Package demo simulates the traffic of a study, a trial, an experiment with many segments, a canary and an alert.
package demo

import (
	_ "embed"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/monitord/monitord/config"
)

// YAML is the demo's config.
//
//go:embed demo.yaml
var YAML []byte

// Config returns the demo's monitors.
func Config() (*config.Config, error) { return config.Parse("demo.yaml", YAML) }

// Steps is the length of the simulation. By its end, every test has reached its horizon.
const Steps = 400

// The truth, which the monitors are not told.
const (
	placeboRelapse, drugRelapse      = 0.30, 0.21
	stableErrors, canaryErrors       = 0.010, 0.022
	incidentStart, incidentEnd       = 220, 280
	incidentSlowdown                 = 1.8
	mistakeEvery, stepsBetweenAudits = 200, 50
)

var (
	signupArms              = []string{"old", "b", "c"}
	signupRates, crashRates = []float64{0.2, 0.25, 0.235}, []float64{0.015, 0.04, 0.015}

	countries = []string{"AU", "BR", "CA", "DE", "ES", "FR", "GB", "IN", "IT", "JP", "KR", "MX", "NL", "PL", "SE", "US"}
	devices   = []string{"desktop", "phone", "tablet"}
	// lifts are the new checkout's effects. In every other segment it has none.
	lifts = map[[2]string]float64{
		{"BR", "phone"}: 0.065, {"IN", "phone"}: 0.055, {"MX", "phone"}: 0.05, {"KR", "phone"}: 0.045,
		{"US", "phone"}: 0.04, {"JP", "tablet"}: -0.045,
	}
)

// Truth says what the simulation holds, by monitor, to compare with what was found.
func Truth() map[string]string {
	return map[string]string{
		"signup.joined":  "b gains most, and c gains too",
		"signup.crashed": "b crashes more often, so c is the one to adopt",
		"trial":          fmt.Sprintf("the drug prevents %.0f points of relapse; one outcome in %d was corrected", 100*(placeboRelapse-drugRelapse), mistakeEvery),
		"checkout":       "it helps on phones in BR, IN, KR, MX and US, harms on tablets in JP, and does nothing elsewhere",
		"canary":         fmt.Sprintf("the canary's rate of errors is higher by %.1f points", 100*(canaryErrors-stableErrors)),
		"latency":        fmt.Sprintf("latency is %v times higher from observation %d to %d", incidentSlowdown, 2*incidentStart+1, 2*incidentEnd),
	}
}

// Batch is JSON Lines for one source.
type Batch struct {
	Source string
	Body   []byte
}

// Traffic is a simulation, which its seed settles.
type Traffic struct {
	random   *rand.Rand
	step     int
	patients int
	// corrections are rows that are still to be sent.
	corrections []byte
}

// NewTraffic returns a simulation at its start.
func NewTraffic(seed uint64) *Traffic { return &Traffic{random: rand.New(rand.NewPCG(seed, 0))} }

// Step returns the next step's observations.
func (t *Traffic) Step() []Batch {
	defer func() { t.step++ }()
	return []Batch{{"signup", t.signup()}, {"trial", t.trial()}, {"checkout", t.checkout()}, {"canary", t.canary()}, {"latency", t.latency()}}
}

func (t *Traffic) chance(p float64) bool { return t.random.Float64() < p }

func (t *Traffic) trial() (body []byte) {
	for range 8 {
		arm, risk := "placebo", placeboRelapse
		if t.chance(0.5) {
			arm, risk = "drug", drugRelapse
		}
		t.patients++
		const row = `{"patient":%d,"arm":%q,"relapse":%t,"revision":%d}` + "\n"
		relapse := t.chance(risk)
		if t.patients%mistakeEvery == 0 {
			t.corrections, relapse = fmt.Appendf(t.corrections, row, t.patients, arm, relapse, 2), !relapse
		}
		body = fmt.Appendf(body, row, t.patients, arm, relapse, 1)
	}
	if (t.step+1)%stepsBetweenAudits == 0 {
		body, t.corrections = append(body, t.corrections...), nil
	}
	return body
}

func (t *Traffic) signup() (body []byte) {
	for range 60 {
		arm := t.random.IntN(len(signupArms))
		body = fmt.Appendf(body, `{"arm":%q,"joined":%t,"crashed":%t}`+"\n",
			signupArms[arm], t.chance(signupRates[arm]), t.chance(crashRates[arm]))
	}
	return body
}

func (t *Traffic) checkout() (body []byte) {
	for i, country := range countries {
		for j, device := range devices {
			for range 30 + 2*((i+3*j)%8) {
				arm, rate := "old", 0.08+0.004*float64(i)+0.02*float64(j)
				if t.chance(0.5) {
					arm, rate = "new", rate+lifts[[2]string{country, device}]
				}
				body = fmt.Appendf(body, `{"country":%q,"device":%q,"arm":%q,"purchase":%t}`+"\n", country, device, arm, t.chance(rate))
			}
		}
	}
	return body
}

func (t *Traffic) canary() (body []byte) {
	for range 100 {
		release, risk := "stable", stableErrors
		if t.chance(0.1) {
			release, risk = "canary", canaryErrors
		}
		body = fmt.Appendf(body, `{"release":%q,"error":%t}`+"\n", release, t.chance(risk))
	}
	return body
}

func (t *Traffic) latency() (body []byte) {
	for range 2 {
		milliseconds := 120 * math.Exp(0.3*t.random.NormFloat64())
		if t.step >= incidentStart && t.step < incidentEnd {
			milliseconds *= incidentSlowdown
		}
		body = fmt.Appendf(body, `{"milliseconds":%.1f}`+"\n", milliseconds)
	}
	return body
}
