package daemon

import (
	"fmt"
	"math/rand/v2"
)

// changingData has a table with corrections, and a study whose metrics share their units.
const changingData = `
  - {name: table, source: t, rows: table, fields: {unit: patient}, arms: {control: a, treatment: b}, model: {type: bernoulli}}
studies:
  - name: study
    source: u
    fields: {unit: user}
    arms: {control: a, treatment: b}
    metrics:
      - {name: bought, role: primary, better: above, fields: {value: bought}, model: {type: bernoulli}}
      - {name: crashed, role: guardrail, better: below, fields: {value: crashed}, model: {type: bernoulli}, test: {margin: 0.3}}
`

// export is the table of a trial in some week. It grows, its newest outcomes are blank, and a few are wrong.
func export(week int) (rows [][]byte) {
	mistakes := rand.New(rand.NewPCG(uint64(week), 3))
	for patient := range 20 + 4*week {
		value := fmt.Sprint(rand.New(rand.NewPCG(uint64(patient), 4)).Float64() < 0.25+0.4*float64(patient%2) != (mistakes.IntN(30) == 0))
		if patient >= 16+4*week {
			value = "null"
		}
		rows = append(rows, fmt.Appendf(nil, `{"patient":%d,"arm":"%c","value":%s}`+"\n", patient, "ab"[patient%2], value))
	}
	return rows
}

// users is the i-th body of the study.
func users(i int) (body []byte) {
	random := rand.New(rand.NewPCG(uint64(i), 5))
	for user := 6 * i; user < 6*i+6; user++ {
		bought, crashed := random.Float64() < 0.2+0.5*float64(user%2), random.Float64() < 0.05
		body = fmt.Appendf(body, `{"user":%d,"arm":"%c","bought":%t,"crashed":%t}`+"\n", user, "ab"[user%2], bought, crashed)
	}
	return body
}
