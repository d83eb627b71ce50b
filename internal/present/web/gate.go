package web

import (
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/intake"
)

const (
	maxRelease = 256
	// Both controllers give up on an answer after 10 seconds.
	gatePatience = 3 * time.Second
)

// gateCall is what a caller wants of a gate.
type gateCall struct {
	// release is the one that the answer must be about. If it is empty, the answer is about the run as it is.
	release string
	// begin gives the release a run of its own, unless it has one.
	begin bool
	// actOn is the only verdict to get the status 200. If it is empty, all do.
	actOn api.GateVerdict
}

func (c *call) lookAtGate() error { return c.answerGate(gateCall{}) }

// gateRelease is for Argo Rollouts, which reads the verdict from the body and counts any status but 2xx as an error.
func (c *call) gateRelease() error {
	release := c.query.Get("release")
	if release == "" {
		return refuse(http.StatusBadRequest, "name the release, as in ?release=6f7d8c9b, so that it can't pass on the data of the last one")
	}
	return c.answerGate(gateCall{release: release, begin: true})
}

// Flagger calls the rollback hook before the canary has any traffic, and the promotion hook once it has its
// full share. Only from then on does the split match the design, so only that hook begins a run.
func (c *call) flaggerPromote() error  { return c.flagger(gateCall{begin: true, actOn: api.Pass}) }
func (c *call) flaggerRollback() error { return c.flagger(gateCall{actOn: api.Fail}) }

// flagger answers a hook. Flagger reads only the status, and acts on 200 to 202.
func (c *call) flagger(g gateCall) error {
	body, err := c.body()
	if err != nil {
		return err
	}
	var hook struct {
		Checksum string `json:"checksum"`
	}
	if err := json.Unmarshal(body, &hook); err != nil || hook.Checksum == "" {
		return refuse(http.StatusBadRequest, "the body must be Flagger's JSON, with the checksum that names the release")
	}
	g.release = hook.Checksum
	return c.answerGate(g)
}

func (c *call) answerGate(g gateCall) error {
	if err := c.prepareGate(g); err != nil {
		return err
	}
	answer, err := c.readGate(g.release)
	if err != nil {
		return err
	}
	if g.actOn != "" && answer.Verdict != g.actOn {
		return c.replyWith(http.StatusConflict, answer)
	}
	return c.reply(answer)
}

func (c *call) prepareGate(g gateCall) error {
	name := c.r.PathValue("name")
	m, err := c.monitorOrStudy(name)
	switch {
	case err != nil:
		return err
	case m.Config.Gate == nil:
		return refuse(http.StatusBadRequest, "%q is not a gate: give it one, as in gate: {deadline: 45m}", name)
	case m.Config.StudyName() != name:
		return refuse(http.StatusBadRequest, "%q is one metric: ask the gate of its study, %q", name, m.Config.StudyName())
	case len(g.release) > maxRelease:
		return refuse(http.StatusBadRequest, "the name of the release is longer than %d bytes", maxRelease)
	case !g.begin || g.release == m.Release || m.ArchivedBy != "":
		return nil
	}
	return c.backend.Change(c.ctx, catalog.Change{
		Action: catalog.Restart, Actor: c.token.Name, Name: name, Release: g.release, Note: "for the release " + g.release,
	})
}

func (c *call) readGate(release string) (api.Gate, error) {
	q, err := c.selection(config.MaxGated)
	if err != nil {
		return api.Gate{}, err
	}
	now := time.Now()
	current := c.caughtUp(gatePatience)
	if !current {
		now = time.Time{} // what waits to be counted may have come before the deadline
	}
	answer, err := c.gateAnswer(q.Monitor, q.Key, release, now)
	if answer.Verdict == api.Pass && !current {
		answer.Verdict, answer.Reason = api.Undecided, "it would pass, but some stored observations are not counted yet"
	}
	return answer, err
}

func (c *call) gateAnswer(name string, key intake.Key, release string, now time.Time) (api.Gate, error) {
	run, record, err := c.blindReader().Answer(c.ctx, name, key, now)
	switch {
	case err != nil:
		return api.Gate{}, err
	case run.Config.Gate == nil || release != "" && release != run.Release:
		return api.Gate{Verdict: api.Undecided, Reason: "the monitor is not gating this release"}, nil
	case !run.Active():
		return api.Gate{Verdict: api.Undecided, Reason: "the monitor is archived"}, nil
	}
	return api.Gate{Verdict: api.GateVerdict(record.Gate.String()), Reason: record.Reason, N: record.N, Release: run.Release, ID: record.ID}, nil
}
