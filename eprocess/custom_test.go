package eprocess_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
)

// uniform is the process of the upper end θ of a uniform law on [0, θ]. Against θ, it bets that the end is 5% lower.
// A value above θ rules it out.
type uniform struct{ N, Largest float64 }

func (u *uniform) Observe(o eprocess.Observation) { u.N, u.Largest = u.N+1, max(u.Largest, o.Value) }

func (u *uniform) Evidence(theta float64, side eprocess.Side) float64 {
	const lower = 0.95
	switch {
	case u.Largest > theta && side != eprocess.Below:
		return math.Inf(1)
	case u.Largest <= lower*theta && side != eprocess.Above:
		return -u.N * math.Log(lower)
	}
	return math.Inf(-1)
}

func (u *uniform) LogE(theta float64) float64 { return u.Evidence(theta, eprocess.Both) }

func (u *uniform) Reaches(theta float64, side eprocess.Side, logThreshold float64) bool {
	return u.Evidence(theta, side) >= logThreshold
}

func (u *uniform) Fault() string { return "" }

func (u *uniform) Summary() eprocess.Summary {
	return eprocess.Summary{N: int64(u.N), Known: u.N > 0, Estimate: u.Largest, Hi: math.Inf(1), Stepped: true}
}

func (u *uniform) AppendBinary(b []byte) ([]byte, error) {
	return binary.Append(b, binary.LittleEndian, u)
}

func (u *uniform) UnmarshalBinary(b []byte) error {
	_, err := binary.Decode(b, binary.LittleEndian, u)
	return err
}

// A model of your own gets verdicts and intervals like any other.
func ExampleCustom() {
	model, err := eprocess.New(eprocess.Design{
		Model: eprocess.Custom{NewProcess: func() eprocess.Process { return new(uniform) }, Hi: math.Inf(1)},
		Null:  10,
	})
	if err != nil {
		panic(err)
	}
	p, rule := model.NewProcess(), decision.Test{Alpha: 0.05}.Rule(model.Design())
	for random := rand.New(rand.NewPCG(1, 2)); rule.Judge(p) == decision.Undecided; {
		p.Observe(eprocess.Observation{Value: 8 * random.Float64()})
	}
	lo, hi := eprocess.Interval(p, eprocess.Both, 0.05)
	fmt.Printf("%v after %d: the end is between %.1f and %.1f\n", rule.Judge(p), p.Summary().N, lo, hi)
	// Output: reject after 59: the end is between 7.9 and 8.3
}

// A roster keeps track of who is at risk in a live survival test.
func ExampleRoster() {
	model, err := eprocess.New(eprocess.Design{Model: eprocess.Logrank{}, Arms: eprocess.Ratio{}, Null: 1})
	if err != nil {
		panic(err)
	}
	p := model.NewProcess().(eprocess.SurvivalProcess)
	var roster eprocess.Roster[string]
	for i, name := range []string{"ann", "bob", "cy", "ann"} {
		if entry, isNew := roster.Enter(name, eprocess.Arm(i%2)); isNew {
			p.Observe(entry)
		}
	}
	if exit, atRisk := roster.Leave("cy", true); atRisk {
		p.Observe(exit)
	}
	fmt.Println(p.AtRisk(eprocess.Control), "and", p.AtRisk(eprocess.Treatment), "are at risk")
	// Output: 1 and 1 are at risk
}
