package config

import (
	"fmt"
	"testing"

	"github.com/go-json-experiment/json"
)

const sharedKeys = `
name: s
fields: {unit: user, arm: variant}
arms: {control: a, treatment: [b, c]}
model: {type: bernoulli}
test: {alpha: 0.04, effect: 0.1}
metrics:
  - {name: s1, role: secondary}
  - {name: p1, role: primary, better: above, fields: {value: bought}}
  - {name: p2, role: primary, better: below, source: other}
  - {name: g1, role: guardrail, better: below, test: {margin: 0.01}}
  - {name: s2, role: secondary, model: {type: mean}}
`

func study(t *testing.T, text string) *Study {
	t.Helper()
	s, err := ParseStudy([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestMetricsInheritKeysAndShareAlpha(t *testing.T) {
	var got string
	for _, m := range study(t, sharedKeys).Monitors() {
		got += fmt.Sprintln(m.Name, m.Source, m.Fields.Unit, m.Fields.Value, m.Model.Type, m.Test.Alternative,
			m.Test.Alpha, m.Test.Effect, m.Family.Error, "after:"+m.Member.After)
	}
	const want = `s.p1 s user bought bernoulli greater 0.02 0.1 fwer after:
s.p2 other user value bernoulli less 0.02 0.1 fwer after:
s.g1 s user value bernoulli greater 0.04 0.1 fwer after:
s.s1 s user value bernoulli two-sided 0.02 0.1 fwer after:
s.s2 s user value mean two-sided 0.02 0.1 fwer after:s1
`
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

func sameDesigns(t *testing.T, before, after *Study) {
	t.Helper()
	designs := map[string]string{}
	for _, m := range after.Monitors() {
		designs[m.Name] = m.Fingerprint()
	}
	for _, m := range before.Monitors() {
		if designs[m.Name] != m.Fingerprint() {
			t.Errorf("%s has another design", m.Name)
		}
	}
}

func TestStudiesSurviveJSON(t *testing.T) {
	for _, s := range append(good(t).Studies, *study(t, sharedKeys)) {
		encoded, err := json.Marshal(s)
		if err != nil {
			t.Fatal(err)
		}
		sameDesigns(t, &s, study(t, string(encoded)))
	}
}

func TestAddingAMetricLeavesTheOthersAlone(t *testing.T) {
	sameDesigns(t, study(t, sharedKeys), study(t, sharedKeys+`
  - {name: s3, role: secondary}
  - {name: g2, role: guardrail, better: above, test: {margin: 0.02, alternative: two-sided}}
owner: someone`))
}
