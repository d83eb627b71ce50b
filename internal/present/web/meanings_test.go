package web_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

const relapses = `
monitors:
  - {name: worse, source: worse, better: below, test: {alternative: less, margin: 0.05}, arms: &arms {control: placebo, treatment: drug}, model: &rate {type: bernoulli}}
  - {name: alike, source: alike, better: below, test: {alternative: less, null_value: 0.15}, arms: *arms, model: *rate}
  - {name: late, source: late, test: {horizon: 200}, arms: *arms, model: *rate}
  - {name: turned, source: turned, better: below, arms: *arms, model: *rate}
  - {name: sites, source: sites, by: [site], arms: *arms, model: *rate}
  - {name: lives, source: lives, arms: *arms, model: {type: logrank}, fields: {unit: patient, time: at}}
`

// relapsing has so many patients in each arm, of whom these percentages relapse.
func relapsing(each, placebo, drug int) string {
	var rows strings.Builder
	for i := range each {
		for arm, percent := range []int{placebo, drug} {
			fmt.Fprintf(&rows, `{"site":"north","arm":%q,"value":%t}`+"\n", []string{"placebo", "drug"}[arm], (37*i+50*arm)%100 < percent)
		}
	}
	return rows.String()
}

// TestPagesMeanWhatTheDataShow keeps each page open while its data arrive.
func TestPagesMeanWhatTheDataShow(t *testing.T) {
	s, b := start(t, relapses), newBrowser(t)
	watch := func(monitor string) { b.do(chromedp.Navigate(s.URL() + "/monitors/" + monitor)) }

	watch("worse")
	s.send("worse", relapsing(400, 23, 45))
	b.sees("h1 .badge.bad", "Worse")
	b.sees(".sentence", "higher with arm drug than with arm placebo, 45% against 23%")

	watch("alike")
	s.send("alike", relapsing(1000, 30, 30))
	b.sees("h1 .badge.good", "Non-inferior")
	b.sees(".sentence", "by as much as 15 points")
	b.sees(".figures", "no effect")
	b.sees(".figures", "margin")

	watch("late")
	s.send("late", relapsing(100, 30, 30)+relapsing(1000, 30, 50))
	b.sees(".sentence", "The 2,000 observations since are no part of the test")

	watch("turned")
	s.send("turned", relapsing(200, 30, 5))
	b.sees("h1 .badge.good", "Better")
	s.send("turned", relapsing(3000, 30, 45))
	b.sees("h1 .badge.bad", "Reversed")

	watch("lives")
	var lives strings.Builder
	for i := range 100 {
		fmt.Fprintf(&lives, `{"patient":%d,"arm":%q,"at":"2026-01-01","value":"entry"}`+"\n", i, []string{"placebo", "drug"}[i%2])
	}
	for i := range 17 {
		fmt.Fprintf(&lives, `{"patient":%d,"at":"2026-02-%02d","value":"event"}`+"\n", 2*i, i+1)
	}
	s.send("lives", lives.String())
	b.sees(".figures", "events")

	s.send("sites", relapsing(100, 20, 40))
	b.do(chromedp.Navigate(s.URL() + "/api/v1/report?closed=true"))
	b.sees("#lives", "Kaplan-Meier")
	b.sees("#lives caption", "The flow of participants")
	b.sees("#sites tbody", "40 of 100")
}
