package web_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// showcase has one of each kind of thing that a page can be about.
const showcase = `
studies:
  - name: checkout
    source: users
    owner: growth
    tags: [web]
    fields: {unit: user, arm: variant, time: at}
    arms: {control: old, treatment: [b, c]}
    metrics:
      - {name: bought, role: primary, better: above, by: [country], fields: {value: bought}, model: {type: bernoulli}, test: {horizon: 12000}}
      - {name: crashed, role: guardrail, better: below, fields: {value: crashed}, model: {type: bernoulli}, test: {margin: 0.01}}
      - {name: spend, role: secondary, better: above, fields: {value: spend}, model: {type: t}}
monitors:
  - {name: relapse, source: patients, owner: clinic, rows: table, better: below, fields: {unit: patient, value: relapsed},
     arms: {control: placebo, treatment: drug}, model: {type: bernoulli}, test: {alternative: less, margin: 0.05}}
  - {name: sealed, source: visits, blinded: true, fields: {unit: patient, value: cured},
     arms: {control: placebo, treatment: drug}, model: {type: bernoulli}, test: {horizon: 400}}
  - {name: regions, by: [country, device], better: above, arms: {control: a, treatment: b}, model: {type: bernoulli}}
  - {name: x-canary, arms: {control: a, treatment: b}, model: {type: bernoulli}, test: {alternative: greater, margin: 0.02}, gate: {worse: above}}
  - {name: errors, model: {type: bernoulli}, test: {null_value: 0.01}, detect: {}}
` + tokens

var firstDay = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// users gives those of the study, 600 a day. Arm b sells a little more, and arm c crashes.
func users(from, to int) string {
	rng := rand.New(rand.NewPCG(uint64(from), 3))
	var rows strings.Builder
	for i := from; i < to; i++ {
		arm := rng.IntN(3)
		fmt.Fprintf(&rows, `{"user":"u%d","variant":%q,"country":%q,"at":%q,"bought":%t,"crashed":%t,"spend":%.2f}`+"\n",
			i, []string{"old", "b", "c"}[arm], []string{"FR", "DE", "US", "JP"}[rng.IntN(4)],
			firstDay.Add(time.Duration(i)*24*time.Hour/600).Format(time.RFC3339),
			rng.Float64() < []float64{0.2, 0.215, 0.2}[arm], rng.Float64() < []float64{0.02, 0.02, 0.08}[arm], 30+8*rng.NormFloat64())
	}
	return rows.String()
}

// patients is a table in which the drug doubles relapse. The first few have theirs corrected.
func patients(n, corrected int) string {
	rng := rand.New(rand.NewPCG(5, 3))
	rows := "patient,arm,relapsed\n"
	for i := range n {
		arm := rng.IntN(2)
		relapsed := rng.Float64() < []float64{0.23, 0.45}[arm]
		rows += fmt.Sprintf("p%d,%s,%t\n", i, []string{"placebo", "drug"}[arm], relapsed != (i < corrected))
	}
	return rows
}

func (s site) upload(source, name, content string) {
	s.t.Helper()
	s.want(200, `"counted":true`, "POST /api/v1/sources/"+source+"/uploads?name="+name, content)
}

func region(country, device string) string {
	return fmt.Sprintf(`,"country":%q,"device":%q`, country, device)
}

func fillShowcase(s site) site {
	s = s.as("committee")
	s.send("users", users(0, 6000)+`{"user":"x","variant":"d","country":"FR","at":"2026-03-10T12:00:00Z","bought":1,"crashed":0,"spend":1}`)
	s.upload("patients", "week1.csv", patients(400, 0))
	s.upload("patients", "week2.csv", patients(600, 2)+"p900,drug,unsure\np901,drug,=1+1\np902,Drugg,true\n")
	s.upload("visits", "visits.csv", "patient,arm,cured\np1,drug,1\np2,placebo,0\np3,drug,smudged\n")
	var rows strings.Builder
	for i, rate := range []float64{0.3, 0.6, 0.3, 0.08, 0.55, 0.3} {
		where := region([]string{"FR", "DE", "United Kingdom of Great Britain"}[i/2], []string{"ios", "android"}[i%2])
		rows.WriteString(randomised(uint64(i), 500, where, arm{"a", 0.3}, arm{"b", rate}))
	}
	s.send("regions", rows.String())
	s.send("x-canary", randomised(1, 400, "", arm{"a", 0.02}, arm{"b", 0.4}))
	s.send("errors", randomised(1, 300, "", arm{"a", 0.01})+randomised(2, 100, "", arm{"a", 0.5}))
	return s
}

// showcasePages has one page of each kind, by a name for its picture.
var showcasePages = map[string]string{
	"overview": "/", "study": "/studies/checkout", "metric": "/monitors/checkout.crashed/1", "trial": "/monitors/relapse",
	"blinded": "/monitors/sealed", "family": "/monitors/regions", "gate": "/monitors/x-canary", "alarm": "/monitors/errors",
	"loss": "/monitors/relapse/0/loss", "decisions": "/decisions", "refusals": "/refusals", "audit": "/audit",
}
