package engine_test

import (
	"testing"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/result"
)

const twoRates = "model: {type: bernoulli}, " + twoArms

func (r *rig) sendRates(source string, n int, rates [2]float64) {
	random := seeded(n)
	for i := range n {
		r.sendTo(source, `{"arm":%q,"value":%d}`, armName(i%2), flip(random, rates[i%2]))
	}
}

// precision returns the width of the interval and the bound on the squared error, and checks that the estimate is inside.
func (r *rig) precision() (width, bound float64) {
	r.t.Helper()
	records, err := r.renderer.Decide(r.view(result.Query{Monitor: "m", Limit: 1}), config.Loss{Type: "squared"})
	if err != nil {
		r.t.Fatal(err)
	}
	s := records[0]
	if !(*s.Interval[0] < *s.Estimate && *s.Estimate < *s.Interval[1]) {
		r.t.Errorf("%s", canonical.JSON(s))
	}
	return *s.Interval[1] - *s.Interval[0], *s.Risk.Bound
}

func TestStudiesThatDisagreeDoNotPassForPrecise(t *testing.T) {
	combined := func(second [2]float64) (width, bound float64) {
		r := newRig(t, "name: m, combine: [x, y], model: {type: bernoulli}", "name: x, "+twoRates, "name: y, "+twoRates)
		r.sendRates("x", 4000, [2]float64{0.2, 0.3})
		r.sendRates("y", 4002, second)
		return r.precision()
	}
	agreedWidth, agreedBound := combined([2]float64{0.2, 0.3})
	for _, second := range [][2]float64{{0.2, 0.22}, {0.3, 0.2}} {
		if width, bound := combined(second); width < agreedWidth/2 || bound < agreedBound/20 {
			t.Errorf("%v: width %v and bound %v, against %v and %v", second, width, bound, agreedWidth, agreedBound)
		}
	}
}

func TestAFewRowsDoNotOutweighAnEarlierStudy(t *testing.T) {
	r := newRig(t, "name: m, "+twoRates+", earlier: [{estimate: 0.1, std_err: 0.02}]")
	r.sendRates("m", 2, [2]float64{0, 0})
	if r.precision(); *r.state().Estimate < 0.09 {
		t.Errorf("%s", canonical.JSON(r.state()))
	}
}

func TestAKeyWithSomeoneAtRiskDoesNotExpire(t *testing.T) {
	r := newRig(t, "name: m, model: {type: logrank}, "+twoArms+", fields: {unit: u}, by: [site], expire: 1h")
	for expired, value := range []string{"entry", "event"} {
		r.send(`{"site":1,"u":1,"arm":"a","value":%q}`, value)
		if r.wait(2 * time.Hour); r.status().ExpiredKeys != int64(expired) {
			t.Fatalf("after the %s: %+v", value, r.status())
		}
	}
}
