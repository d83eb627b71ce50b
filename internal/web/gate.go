package web

import (
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/engine"
)

const (
	maxRelease = 256
	// Both controllers give up on an answer after 10 seconds.
	gatePatience = 3 * time.Second
)

// lookAtGate answers for the run as it is, and changes nothing.
func (c *call) lookAtGate() error {
	answer, err := c.gate("")
	if err != nil {
		return err
	}
	return c.reply(answer)
}

// gateRelease is for Argo Rollouts, which reads the verdict from the body and counts any status but 2xx as an error.
func (c *call) gateRelease() error {
	release := c.query.Get("release")
	if release == "" {
		return refuse(http.StatusBadRequest, "name the release, as in ?release=6f7d8c9b, so that it can't pass on the data of the last one")
	}
	answer, err := c.gate(release)
	if err != nil {
		return err
	}
	return c.reply(answer)
}

func (c *call) flaggerPromote() error  { return c.flagger(api.Pass) }
func (c *call) flaggerRollback() error { return c.flagger(api.Fail) }

// flagger answers a hook. Flagger reads only the status, and acts on 200 to 202.
func (c *call) flagger(actOn api.GateVerdict) error {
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
	answer, err := c.gate(hook.Checksum)
	if err != nil {
		return err
	}
	if answer.Verdict != actOn {
		return c.replyWith(http.StatusConflict, answer)
	}
	return c.reply(answer)
}

// gate judges the monitor's run. A release that is not that of the run first gets a run of its own.
func (c *call) gate(release string) (api.Gate, error) {
	q, err := c.selection(config.MaxGated)
	if err != nil {
		return api.Gate{}, err
	}
	reader := c.blindReader()
	m, err := reader.Monitor(c.ctx, q.Monitor)
	switch {
	case err != nil:
		return api.Gate{}, err
	case m.Config.Gate == nil:
		return api.Gate{}, refuse(http.StatusBadRequest, "the monitor %q is not a gate: give it one, as in gate: {worse: above}", m.Name)
	case len(release) > maxRelease:
		return api.Gate{}, refuse(http.StatusBadRequest, "the name of the release is longer than %d bytes", maxRelease)
	case release != "" && release != m.Release && m.ArchivedBy == "":
		err = c.backend.Change(c.ctx, engine.Change{
			Action: engine.Restart, Actor: c.token.Name, Name: m.Name, Release: release, Note: "for the release " + release,
		})
	}
	if err != nil {
		return api.Gate{}, err
	}
	current := c.caughtUp(gatePatience)
	page, err := reader.States(c.ctx, q)
	switch {
	case err != nil:
		return api.Gate{}, err
	case page.Config.Gate == nil, page.ArchivedBy == "" && release != "" && release != page.Release:
		return api.Gate{Verdict: api.Undecided, Reason: "the monitor has just been changed, or is gating another release"}, nil
	}
	answer := judgeRelease(page, q.Key, time.Now())
	if answer.Verdict == api.Pass && !current {
		answer.Verdict, answer.Reason = api.Undecided, "it would pass, but some stored observations are not counted yet"
	}
	return answer, nil
}
