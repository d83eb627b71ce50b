package engine_test

import (
	"strings"
	"testing"

	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
)

func TestBadRowsAreKeptAndTouchNothing(t *testing.T) {
	r := newRig(t, "name: m, by: [site], "+twoArms+", model: {type: bounded, min: 0, max: 5}, fields: {id: id, unit: user, time: at}")
	good := map[string]string{"site": `"s"`, "arm": `"a"`, "value": "1", "id": "1", "user": "1", "at": `"2030-01-01"`}
	rowWith := func(changes ...string) string {
		var members []string
		for name, value := range good {
			for i := 0; i < len(changes); i += 2 {
				if changes[i] == name {
					value = changes[i+1]
				}
			}
			members = append(members, `"`+name+`":`+value)
		}
		return "{" + strings.Join(members, ",") + "}"
	}
	r.send("%s", rowWith())
	before := r.states("m")
	fresh := func(field, value string) string { return rowWith("id", "2", "user", "2", field, value) }
	for _, c := range []struct {
		body string
		code intake.Reason
		hint string
	}{
		{`{"value":`, intake.ReasonMalformed, ""},
		{`{"value":1,"value":2}`, intake.ReasonMalformed, "value"},
		{fresh("at", "null"), intake.ReasonMissing, "at is missing"},
		{fresh("value", `"NaN"`), intake.ReasonBadValue, "finite"},
		{fresh("value", "1e999"), intake.ReasonBadValue, "finite"},
		{fresh("value", "5.01"), intake.ReasonBadValue, "5"},
		{fresh("arm", `"c"`), intake.ReasonUnknownArm, "a, b"},
		{fresh("at", `"soon"`), intake.ReasonBadTime, "soon"},
		{fresh("site", "[1]"), intake.ReasonBadValue, "not a label"},
		{fresh("site", `"`+strings.Repeat("x", intake.MaxLabelBytes+1)+`"`), intake.ReasonLimit, "longer"},
		{rowWith("value", "2"), intake.ReasonReusedID, "fields.id"},
		{rowWith("id", "2"), intake.ReasonRepeatedUnit, "window"},
		{rowWith("id", "2", "arm", `"b"`), intake.ReasonTwoArms, "sticky"},
	} {
		r.send("%s", c.body)
		if kept := r.Output().Refusals; len(kept) != 1 || kept[0].Observation != c.body {
			t.Fatalf("%s was kept as %+v", c.body, kept)
		}
		r.refused(c.code, c.hint)
		sameJSON(t, r.states("m"), before)
	}
	// A refused row claimed neither its id nor its unit.
	r.send("%s\n%s", fresh("value", "2"), rowWith())
	if s := r.status(); s.Accepted != 2 || s.Duplicates != 1 {
		t.Fatalf("%+v", s.Counts)
	}
}

func TestWhereAndLabelsIgnoreCaseAndSpaces(t *testing.T) {
	r := newRig(t, "name: m, "+twoArms+", where: {geo.country: [NL]}, model: {type: bernoulli, success: [died]}")
	r.send(`{"geo":{"country":" nl"},"arm":"B ","value":"Died"}
{"geo":{"country":"NL"},"arm":"a","value":"no"}
{"geo":{"country":"BE"},"arm":"?","value":"?"}`)
	if s := r.state(); *s.Arms.Treatment.Mean != 1 || *s.Arms.Control.Mean != 0 || r.status().Filtered != 1 {
		t.Fatalf("%s", canonical.JSON(s))
	}
}

func TestMessageWithAKeyCountsOnce(t *testing.T) {
	r := newRig(t, plainT)
	for range 2 {
		r.Observe(intake.Message{Source: "m", Key: "batch-1", Body: []byte(`[{"value":1},{"value":2}]`)})
		r.restart()
	}
	if s := r.status(); s.Accepted != 2 || s.RepeatedMessages != 1 {
		t.Fatalf("%+v", s.Counts)
	}
}

func TestLiveLogrankFollowsEachParticipant(t *testing.T) {
	r := newRig(t, "name: m, "+twoArms+", model: {type: logrank}, fields: {unit: patient}")
	step := func(patient int, arm, what string) { r.send(`{"patient":%d,"arm":%q,"value":%q}`, patient, arm, what) }
	step(1, "a", "event")
	r.refused(intake.ReasonNotAtRisk, "entry")
	step(1, "a", "entry")
	step(2, "b", "entry")
	step(1, "a", "entry")
	r.refused(intake.ReasonRepeatedUnit, "already entered")
	step(1, "a", "event")
	step(1, "a", "censored")
	r.refused(intake.ReasonRepeatedUnit, "already had")
	if s := r.state(); s.N != 2 {
		t.Fatalf("%s", canonical.JSON(s))
	}
}

func TestKeysBeyondTheLimitAreRefused(t *testing.T) {
	for limit, hint := range map[string]string{"max_keys: 2": "max_keys", "family: {size: 2}": "family.size"} {
		r := newRig(t, plainT+", by: [k], "+limit)
		r.send(`[{"k":1,"value":1},{"k":2,"value":1},{"k":3,"value":1},{"k":1,"value":2}]`)
		r.refused(intake.ReasonLimit, hint)
		if s := r.status(); s.Accepted != 3 {
			t.Errorf("%s: %+v", limit, s.Counts)
		}
	}
}

func TestKnownKeyAllocatesNothing(t *testing.T) {
	for _, model := range []string{"{type: bernoulli}", "{type: gaussian, sd: 1}"} {
		r := rigOf(t, engine.Options{}, parse(t, "name: m, by: [k], "+twoArms+", model: "+model))
		m := intake.Message{Source: "m", Time: epoch, Body: []byte(`[{"k":"x","arm":"a","value":1},{"k":"x","arm":"b","value":1},` +
			`{"k":"x","arm":"b","value":0},{"k":"x","arm":"a","value":0}]`)}
		var chunks [][]byte
		if allocations := testing.AllocsPerRun(1000, func() {
			r.Observe(m)
			chunks = r.Changes(chunks)
		}); allocations > 0 || r.status().Accepted != 4004 {
			t.Errorf("%s: %v allocations a message", model, allocations)
		}
	}
}
