package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
)

// fact is a row of a source, but for its id, revision and value.
type fact struct {
	source, members string
	value           string // as JSON, or empty
}

func (f fact) line(id int, extra string) string {
	if f.value != "" {
		extra += `,"value":` + f.value
	}
	return fmt.Sprintf(`{"id":%d,%s%s}`, id, f.members, extra)
}

// workflow is a design, and the facts of one of its units.
type workflow struct {
	design string
	facts  func(random *rand.Rand, unit, arm string, entry time.Duration) []fact
	wrong  string // a value that a row may have had before it was corrected
}

const revisable = "id: id, revision: revision, retract: retract, unit: unit, time: at"

func shopFacts(assignments string) func(*rand.Rand, string, string, time.Duration) []fact {
	return func(random *rand.Rand, unit, arm string, entry time.Duration) (facts []fact) {
		if random.IntN(20) > 0 { // the rest are no participants
			facts = append(facts, fact{source: assignments, members: fmt.Sprintf(`"unit":%q,"arm":%q,"site":%d,"at":%q`,
				unit, arm, len(unit)%2, at(entry))})
		}
		for range random.IntN(4) {
			when := entry + time.Duration(random.IntN(40)-4)*time.Hour
			facts = append(facts, fact{"m", fmt.Sprintf(`"unit":%q,"at":%q`, unit, at(when)), fmt.Sprintf("%.2f", 30*random.ExpFloat64())})
		}
		return facts
	}
}

var workflows = map[string]workflow{
	"windows": {"model: {type: mean}, window: {length: 1d}, cap: 100, fields: {" + revisable + "}", shopFacts("m"), "7"},
	"a join with keys": {
		"model: {type: mean}, window: {length: 1d, aggregate: last}, by: [site], family: {error: none}, fields: {" + revisable + "}, " +
			"assignment: {source: seen, fields: {id: id, revision: revision, retract: retract}}", shopFacts("seen"), "7",
	},
	"outcomes after enrolment": {
		"model: {type: bernoulli}, fields: {" + revisable + "}",
		func(random *rand.Rand, unit, arm string, entry time.Duration) []fact {
			return []fact{
				{source: "m", members: fmt.Sprintf(`"unit":%q,"arm":%q,"at":%q`, unit, arm, at(entry))},
				{"m", fmt.Sprintf(`"unit":%q,"at":%q`, unit, at(entry+28*day)), fmt.Sprint(flip(random, 0.3))},
			}[:2-flip(random, 0.05)]
		}, "1",
	},
	"live survival": {
		"model: {type: logrank}, fields: {" + revisable + "}",
		func(random *rand.Rand, unit, arm string, entry time.Duration) []fact {
			members := fmt.Sprintf(`"unit":%q,"arm":%q,"at":`, unit, arm)
			return []fact{
				{"m", fmt.Sprintf("%s%q", members, at(entry)), `"entry"`},
				{"m", fmt.Sprintf("%s%q", members, at(entry+time.Duration(random.IntN(200))*time.Hour)), fmt.Sprint(flip(random, 0.7))},
			}
		}, "",
	},
}

// evidence is the states without their verdicts, which say which looks were taken.
func (r *rig) evidence() (list []string) {
	for _, s := range r.allStates() {
		list = append(list, fmt.Sprintf("%s %s n=%d log_e=%.9g %s", s.Monitor, s.Key, s.N, s.LogE, canonical.JSON(s.Arms)))
	}
	slices.Sort(list)
	return list
}

// mishaps stands for commits, restarts and pauses, which may fall between any two messages.
func (r *rig) mishaps(random *rand.Rand) func() {
	return func() {
		switch random.IntN(12) {
		case 0:
			r.restart()
		case 1:
			r.chunks = r.Snapshot()
		case 2:
			r.commit()
		case 3:
			r.wait(3 * time.Second)
		}
	}
}

type addressed struct{ source, line string }

// messyRows has each fact once or twice, some after a wrong version, and some units that were retracted.
func (w workflow) messyRows(random *rand.Rand, units int) (clean, messy []addressed) {
	id := 0
	for unit := range units {
		retracted := random.IntN(30) == 0
		for _, f := range w.facts(random, fmt.Sprint("u", unit), armName(random.IntN(2)), time.Duration(unit/8)*time.Hour) {
			id++
			row := addressed{f.source, f.line(id, `,"revision":2`)}
			switch messy = append(messy, row); {
			case retracted:
				messy = append(messy, addressed{f.source, fmt.Sprintf(`{"id":%d,"revision":2,"retract":true,%s}`, id, f.members)})
				continue
			case random.IntN(10) == 0:
				messy = append(messy, row)
			case random.IntN(10) == 0 && f.value != "" && w.wrong != "":
				f.value = w.wrong
				messy = append(messy, addressed{f.source, f.line(id, `,"revision":1`)})
			}
			clean = append(clean, row)
		}
	}
	// Each row is late by up to a few rows, some hundreds, or any number.
	reach := []int{10, 500, len(messy)}[random.IntN(3)]
	for i := range messy {
		j := min(i+random.IntN(reach), len(messy)-1)
		messy[i], messy[j] = messy[j], messy[i]
	}
	return clean, messy
}

// deliver sends runs of rows of one source, as messages or as uploads.
func (r *rig) deliver(random *rand.Rand, rows []addressed, between func()) {
	for len(rows) > 0 {
		batch := rows[:min(len(rows), 1+random.IntN(300))]
		for _, source := range []string{"m", "seen"} {
			var lines []string
			for _, row := range batch {
				if row.source == source {
					lines = append(lines, row.line)
				}
			}
			if len(lines) > 0 && random.IntN(4) == 0 {
				r.uploadTo(source, intake.Upload{}, lines, 50, between)
			} else if len(lines) > 0 {
				r.sendTo(source, "%s", strings.Join(lines, "\n"))
			}
			between()
		}
		rows = rows[len(batch):]
	}
	r.CloseWindows()
}

func TestAnyArrivalEndsInTheStateOfTheCleanRows(t *testing.T) {
	for name, w := range workflows {
		t.Run(name, func(t *testing.T) {
			monitors := parse(t, "name: m, "+twoArms+", "+w.design)
			for seed := range testenv.Runs(3, 100) {
				random := seeded(seed)
				clean, messy := w.messyRows(random, 2500)
				want, got := rigOf(t, engine.Options{}, monitors), rigOf(t, engine.Options{History: true}, monitors)
				want.deliver(random, clean, func() {})
				got.deliver(random, messy, got.mishaps(random))
				if s := got.status(); len(s.Refused) > 0 || want.states("m")[0].N < 500 {
					t.Fatalf("seed %d: %+v\n%+v", seed, s.Counts, got.Drain().Refusals[:1])
				}
				sameJSON(t, got.evidence(), want.evidence())
			}
		})
	}
}

func TestAnyUploadsEndInTheStateOfTheCleanTable(t *testing.T) {
	for _, model := range []string{"bernoulli", "mean", "logrank"} {
		fields := map[string]string{"mean": ", entered: entered", "logrank": ", duration: days"}[model]
		monitors := parse(t, "name: m, rows: table, "+twoArms+", fields: {unit: patient"+fields+"}, model: {type: "+model+"}")
		for seed := range testenv.Runs(3, 100) {
			random := seeded(seed)
			exports := weeklyTrial(random, model)
			want, got := rigOf(t, engine.Options{}, monitors), rigOf(t, engine.Options{History: true}, monitors)
			clean := want.upload(exports[len(exports)-1])
			for _, lines := range exports {
				random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
				got.uploadTo("m", intake.Upload{Confirm: true}, lines, 1+random.IntN(200), got.mishaps(random))
			}
			sameJSON(t, got.evidence(), want.evidence())
			sameJSON(t, got.status().Uploads[len(exports)-1].Hash, clean.Hash)
		}
	}
}

func TestMetricsThatShareUnitsCountAsIfAlone(t *testing.T) {
	const common = twoArms + ", assignment: {source: seen}, source: m"
	metrics := []string{
		"model: {type: mean}, window: {length: 1d}, fields: {unit: unit, time: at}",
		"model: {type: bernoulli}, window: {length: 1d, aggregate: any}, where: {value: '>40'}, fields: {unit: unit, time: at}",
		"model: {type: bounded, min: 0, max: 60}, window: {length: 1d, aggregate: max}, fields: {unit: unit, time: at}",
	}
	study := "studies:\n  - {name: s, " + common + ", metrics: ["
	var alone []string
	for i, metric := range metrics {
		study += fmt.Sprintf("{name: m%d, role: primary, better: above, %s}, ", i, metric)
		alone = append(alone, fmt.Sprintf("name: m%d, %s, %s", i, common, metric))
	}
	c, err := config.Parse("test.yaml", []byte(study+"]}\n"))
	testenv.Check(t, err)
	random := seeded(1)
	rows, _ := workflow{facts: shopFacts("seen")}.messyRows(random, 3000)
	shared, apart := rigOf(t, engine.Options{History: true}, c.Monitors), newRig(t, alone...)
	apart.deliver(random, rows, func() {})
	random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	shared.deliver(random, rows, shared.mishaps(random))
	arms := func(list []result.Record) (arms []*result.Arms) {
		for _, s := range list {
			arms = append(arms, s.Arms)
		}
		return arms
	}
	sameJSON(t, arms(shared.allStates()), arms(apart.allStates()))
	if ledger := shared.Options().Ledger.(intake.MemoryLedger); len(ledger) != 1 {
		t.Errorf("the study keeps %d sets of units", len(ledger))
	}
}

// shop sends users who convert equally: a at once, and b two days later. Odd may add rows before each user's.
func (r *rig) shop(users int, odd func(user int)) {
	const every = 10 * time.Minute
	for user := range users {
		odd(user)
		now := time.Duration(user) * every
		r.event(fmt.Sprint(user), armName(user%2), now, 0)
		if user%10 == 0 {
			r.event(fmt.Sprint(user), "", now, 1)
		}
		if earlier := user - int(2*day/every) - 1; earlier%10 == 1 {
			r.event(fmt.Sprint(earlier), "", now, 1)
		}
	}
}

func TestAnOddClockHarmsOnlyItsOwnRows(t *testing.T) {
	const design = "name: m, " + twoArms + ", model: {type: bernoulli}, fields: {unit: user, time: at}, window: {length: 3d}"
	const users = 2000
	clean := newRig(t, design)
	clean.shop(users, func(int) {})
	for name, odd := range map[string]struct {
		at, rows int
		ahead    time.Duration
	}{
		"a first row from 2099":        {0, 1, 69 * 365 * day},
		"a live row during a backfill": {900, 1, 400 * day},
		"a clock that runs away":       {900, 12, 16 * time.Hour},
		"that clock from the start":    {0, 12, 50 * day},
	} {
		r := newRig(t, design)
		r.shop(users, func(user int) {
			for i := 0; user == odd.at && i < odd.rows; i++ {
				r.event(fmt.Sprint("odd", i), armName(i%2), time.Duration(user)*10*time.Minute+time.Duration(i+1)*odd.ahead, 0)
			}
		})
		got, want := r.state(), clean.state()
		if extra := got.N - want.N; extra < 0 || extra > int64(odd.rows) || len(r.decisions())+len(r.status().Refused) > 0 {
			t.Errorf("%s: %s, and with no odd rows n = %d", name, canonical.JSON(got), want.N)
		}
	}
}

func TestTimeStandsStillWhileASourceIsDown(t *testing.T) {
	for _, fields := range []string{"unit: user", "unit: user, time: at"} {
		r := newRig(t, "name: m, by: [arm], expire: 2h, model: {type: t}, window: {length: 1h}, fields: {"+fields+"}")
		r.event("u", "a", 0, 1)
		for range 1000 {
			r.now = r.now.Add(30 * time.Second)
			r.Tick(r.now, "m")
		}
		r.restart()
		r.event("u", "a", time.Minute, 1)
		if r.wait(61 * time.Minute); r.state().N != 1 || *r.state().Estimate != 2 {
			t.Errorf("%s: %s", fields, canonical.JSON(r.state()))
		}
	}
}

func TestWindowsWaitForTheSlowestSource(t *testing.T) {
	r := newRig(t, "name: m, "+twoArms+", model: {type: bernoulli}, fields: {unit: user, time: at}, "+
		"window: {length: 1d, aggregate: any}, assignment: {source: seen}")
	for user := range 1000 {
		r.sendTo("seen", `{"user":%d,"arm":%q,"at":%q}`, user, armName(user%2), at(time.Duration(user)*time.Hour))
	}
	for user := 0; user < 500; user += 5 {
		r.send(`{"user":%d,"at":%q}`, user, at(time.Duration(user+1)*time.Hour))
	}
	if s := r.state(); s.N != 472 || *s.Arms.Control.Mean < 0.19 || s.Verdict != decision.Undecided {
		t.Fatalf("%s", canonical.JSON(s))
	}
}

func TestARetractedEventWithdrawsItsDecision(t *testing.T) {
	r := newRig(t, "name: m, model: {type: bernoulli}, test: {null_value: 0.5}, fields: {id: id, retract: void}")
	var retractions []string
	for id := range 40 {
		r.send(`{"id":%d,"value":%t}`, id, id < 20 || id%2 == 0)
		retractions = append(retractions, fmt.Sprintf(`{"id":%d,"void":true}`, id))
	}
	r.send("%s", strings.Join(retractions[:20], "\n"))
	r.send(`{"id":3,"value":true}`) // a late repeat brings nothing back
	logged := len(r.Output().Audit)
	if sameJSON(t, verdicts(r.decisions()), []string{"reject", "withdrawn"}); r.state().N != 20 || logged != 20 {
		t.Fatalf("%d entries in the audit log; %s", logged, canonical.JSON(r.state()))
	}
}

func TestAUnitWithVeryManyEvents(t *testing.T) {
	r := windowed(t, "{length: 1d}")
	for i := range 5000 {
		r.event("robot", "a", time.Duration(5000-i)*time.Second, 1)
	}
	if r.CloseWindows(); r.state().N != 1 || *r.state().Arms.Control.Mean != 5000 {
		t.Fatalf("%s", canonical.JSON(r.state()))
	}
}
