package config

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // so that a machine with no time zones can still run the design

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/eprocess/detect"
)

// Detect turns a monitor into a change detector.
type Detect struct {
	FalseAlarmEvery float64  `json:"false_alarm_every,omitzero" doc:"The mean number of observations between false alarms. Default: 10000."`
	Direction       string   `json:"direction,omitzero" enum:"both,above,below" doc:"Which changes matter. Default: both."`
	Effect          float64  `json:"effect,omitzero" doc:"The size of change to be quickest at."`
	Season          Duration `json:"season,omitzero" doc:"rank: the period of a pattern, such as 1d. Default: a daily or weekly one, once it shows."`
	Period          int64    `json:"period,omitzero" doc:"rank: the period of a pattern in observations, for a series with no times."`
	AcceptAfter     int64    `json:"accept_after,omitzero" doc:"rank: after how many observations a lasting change becomes the baseline. Default: 288."`
	MinChange       Change   `json:"min_change,omitzero" doc:"Smaller changes raise no alarm: a number, or a share of the baseline such as 20%."`
	Limit           *float64 `json:"limit,omitzero" doc:"rank: raise an alarm when the trend will reach this value within detect.within."`
	Within          Duration `json:"within,omitzero" doc:"rank: how long before detect.limit is reached to raise the alarm, such as 3d."`
	AbsentAfter     Duration `json:"absent_after,omitzero" doc:"Raise an alarm when a key has been silent this long."`
	Timezone        Timezone `json:"timezone,omitzero" doc:"rank: whose clock the season follows, such as Europe/Berlin. Default: the offset that the times carry."`
	BudgetPeriod    Duration `json:"budget_period,omitzero" doc:"For an objective: the period of its error budget. Default: 30d."`
}

// Change is an amount, written as a number, or a share of the baseline, written as in 20%.
type Change struct {
	Size    float64
	Percent bool
}

// UnmarshalText reads a number above 0, with or without a percent sign.
func (c *Change) UnmarshalText(text []byte) error {
	number, percent := strings.CutSuffix(string(text), "%")
	size, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || !(size > 0 && size <= eprocess.MaxValue) {
		return fmt.Errorf("%.64q is not a size of change: write a number above 0, or a share such as 20%%", text)
	}
	*c = Change{size, percent}
	return nil
}

// MarshalText writes what String does.
func (c Change) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

func (c Change) String() string {
	number := strconv.FormatFloat(c.Size, 'g', -1, 64)
	if c.Percent {
		return number + "%"
	}
	return number
}

// Timezone is a name in the IANA time zone database.
type Timezone string

// UnmarshalText refuses Local, which is another zone on each machine.
func (z *Timezone) UnmarshalText(text []byte) error {
	if _, err := time.LoadLocation(string(text)); err != nil || string(text) == "Local" {
		return fmt.Errorf("%.64q is not a time zone: write one such as Europe/Berlin, America/New_York or UTC", text)
	}
	*z = Timezone(text)
	return nil
}

// Location is nil for no zone.
func (z Timezone) Location() *time.Location {
	if z == "" {
		return nil
	}
	location, _ := time.LoadLocation(string(z)) // it was checked when it was read
	return location
}

// HasObjective reports whether the monitor holds a rate of errors to an objective, and so has an error budget:
// it watches one side of a rate whose bad outcome is the rarer one, on rows with times. With a budget_period, rows of counts
// that have none are taken to be a minute apart.
func (m *Monitor) HasObjective() bool {
	if m.Detect == nil || m.Arms != nil || m.Test.NullValue == nil {
		return false
	}
	if m.Fields.Time == "" && (m.Fields.Count == "" || m.Detect.BudgetPeriod == 0) {
		return false
	}
	_, ofEvents := m.Kind().Library().(eprocess.Bernoulli)
	bad := map[string]float64{"above": *m.Test.NullValue, "below": 1 - *m.Test.NullValue}[m.Detect.Direction]
	return ofEvents && len(m.Fields.Covariate) == 0 && m.Fields.Denominator == "" && bad > 0 && bad <= mostErrorRate
}

// mostErrorRate is the loosest objective: 90% of requests succeed. A rate beyond it is not one of errors.
const mostErrorRate = 0.1 + 1e-12

func (m *Monitor) checkDetect(p problems) {
	d := m.Detect
	p.positive("detect.false_alarm_every", d.FalseAlarmEvery)
	p.only(m.HasObjective(), "to an objective: one sample of bernoulli with a detect.direction, "+
		"at most 10% of bad outcomes, and fields.time", "detect.budget_period")
	switch {
	case d.Limit != nil && d.Within == 0:
		p.add("detect.within", "is missing: say how long before detect.limit is reached to raise the alarm, such as 3d")
	case m.Expire > 0 && m.Expire <= d.AbsentAfter:
		p.add("detect.absent_after", "must be shorter than expire, or a silent key is dropped before its alarm")
	case d.Limit == nil && d.Within != 0:
		p.add("detect.limit", "is missing: detect.within is the time until the values reach it")
	}
}

// NeedsTimes reports whether a file of rows must say when each was made. A daemon can use their time of arrival.
func (d *Detect) NeedsTimes() bool {
	return d != nil && (d.Season > 0 || d.Limit != nil || d.AbsentAfter > 0 || d.Timezone != "")
}

func (m *Monitor) detectorDesign() detect.Design {
	c := m.Detect
	d := detect.Design{
		Model: m.detectorModel(), Direction: sides[c.Direction], FalseAlarmEvery: c.FalseAlarmEvery,
		Effect: math.Abs(c.Effect), MinChange: detect.MinChange{Amount: c.MinChange.Size},
		AbsentAfter: time.Duration(c.AbsentAfter),
	}
	if c.MinChange.Percent {
		d.MinChange = detect.MinChange{Share: c.MinChange.Size / 100}
	}
	return d
}

func (m *Monitor) detectorModel() detect.ModelSpec {
	c := m.Detect
	switch {
	case m.Traits().Learns:
		rank := detect.Rank{
			Season: time.Duration(c.Season), Period: c.Period, AcceptAfter: c.AcceptAfter, Location: c.Timezone.Location(),
		}
		if c.Limit != nil {
			rank.Limit = &detect.Limit{Value: *c.Limit, Within: time.Duration(c.Within)}
		}
		return rank
	case m.HasObjective():
		objective := detect.Objective{
			Rate: *m.Test.NullValue, Counts: m.Fields.Count != "", Period: time.Duration(c.BudgetPeriod),
		}
		if m.Fields.Time == "" {
			objective.RowEvery = time.Minute
		}
		return objective
	}
	d := m.modelDesign()
	return detect.Declared{Model: d.Model, Arms: d.Arms, Null: d.Null, Collection: d.Collection}
}

// detectKeys has the key for each field that the detectors' errors name.
var detectKeys = map[string]string{
	"Design.FalseAlarmEvery": "detect.false_alarm_every", "Design.Direction": "detect.direction",
	"Design.MinChange": "detect.min_change", "Design.AbsentAfter": "detect.absent_after",
	"Rank.Season": "detect.season", "Rank.Period": "detect.period", "Rank.AcceptAfter": "detect.accept_after",
	"Limit.Value": "detect.limit", "Limit.Within": "detect.within", "Objective.Period": "detect.budget_period",
	"Logrank.Durations": "fields.duration",
}

// LoadPrometheus returns the Prometheus that a source of a config polls, with its secrets, or nil if it polls none.
// The secrets of the rest of the config need not be at hand.
func LoadPrometheus(path, source string) (*Prometheus, error) {
	c, err := LoadDesigns(path)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(c.Sources, func(s Source) bool { return s.Name == source && s.Prometheus != nil })
	if i < 0 {
		return nil, nil
	}
	content, err := readFile(path)
	if err != nil {
		return nil, err
	}
	c = &Config{}
	d := decoder{folder: filepath.Dir(path), secretsOf: fmt.Sprintf("sources[%d].", i)}
	err = d.parse(path, content, c, func(p problems) { c.Sources[i].Prometheus.check(p.in("sources").item(i).in("prometheus")) })
	if err != nil {
		return nil, err
	}
	return c.Sources[i].Prometheus, nil
}
