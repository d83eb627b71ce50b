package stream

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/monitord/monitord/internal/base/testenv"
)

func TestPagesMatchAPlainScan(t *testing.T) {
	t.Parallel()
	_, bus := start(t, Limits{})
	random := rand.New(rand.NewPCG(1, 2))
	var records []Record
	for i := range 300 {
		name := "common"
		if i < 60 || random.IntN(50) == 0 { // dense long ago, and rare since
			name = "rare"
		}
		records = append(records, Record{ID: strconv.Itoa(i), Subject: Subject(Decisions, name)})
	}
	testenv.OK(NewOutlet(bus.Log(Decisions), 0, Cursor{}).Publish(t.Context(), records))
	for range 150 {
		p := Page{Name: []string{"", "rare", "absent"}[random.IntN(3)], From: random.Uint64N(2) * random.Uint64N(320), Backward: random.IntN(2) == 0, Limit: 1 + random.IntN(12)}
		var got, want []uint64
		for i, r := range records {
			seq := uint64(i + 1)
			if (p.Name == "" || r.Subject == decisionPrefix+p.Name) && (p.From == 0 || p.Backward && seq < p.From || !p.Backward && seq > p.From) {
				want = append(want, seq)
			}
		}
		if p.Backward {
			slices.Reverse(want)
		}
		for _, m := range testenv.Must(bus.Page(t.Context(), Decisions, p)) {
			got = append(got, m.Seq)
		}
		if want = want[:min(len(want), p.Limit)]; !slices.Equal(got, want) {
			t.Fatalf("%+v gave %v, want %v", p, got, want)
		}
	}
}

func TestANameStaysOneTokenOfASubject(t *testing.T) {
	for name, want := range map[string]string{"a-b_1": "a-b_1", "a.b": "a_b", ">": "_", "* x\r\n": "__x__", "": "_", "é\xff": "__"} {
		if got := Subject(Rejected, name); got != rejectedPrefix+want {
			t.Errorf("%q gave %q", name, got)
		}
	}
}
