package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/api/client"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/base/suggest"
	"github.com/monitord/monitord/internal/present/describe"
	"github.com/monitord/monitord/internal/result"
)

type studiesCommand struct {
	List    listStudies  `cmd:"" default:"withargs" help:"List the studies, archived ones too."`
	Create  createStudy  `cmd:"" help:"Create a study from a config."`
	Update  updateStudy  `cmd:"" help:"Add a metric to a study, or change its allocation, owner, tags, gate or routes."`
	Archive archiveStudy `cmd:"" help:"Stop a study from reading. Its results stay."`
	Restart restartStudy `cmd:"" help:"Begin a new run of a study, with no data."`
}

// searchFlags pick monitors and studies.
type searchFlags struct {
	Owner string   `placeholder:"NAME" help:"Only those of this owner."`
	Tag   []string `placeholder:"TAG" help:"Only those with all of these tags."`
}

func (f searchFlags) query() url.Values {
	query := url.Values{"tag": f.Tag}
	if f.Owner != "" {
		query.Set("owner", f.Owner)
	}
	return query
}

type listStudies struct {
	searchFlags
	Search string `placeholder:"TEXT" help:"Only those with this text in their name, owner or tags."`
	jsonFlag
	daemonFlags
}

func (l *listStudies) Run(ctx context.Context, c *console) error {
	daemon, err := l.client()
	if err != nil {
		return err
	}
	query := l.query()
	query.Set("search", l.Search)
	list, err := client.Get[api.Studies](ctx, daemon, "/studies", query)
	switch {
	case err != nil:
		return err
	case l.JSON:
		return printJSON(c, list.Studies...)
	case len(list.Studies) == 0:
		return c.sayf("There are no such studies.")
	}
	var rows [][]string
	for _, s := range list.Studies {
		state, answer := "active", s.Verdict.String()
		if s.Archived {
			state = "archived"
		}
		if s.Blinded {
			answer = "blinded"
		}
		rows = append(rows, []string{s.Name, state, strconv.Itoa(s.Run), s.Owner, strings.Join(s.Tags, ", "), answer})
	}
	return c.printTable([]string{"STUDY", "STATE", "RUN", "OWNER", "TAGS", "ANSWER"}, rows)
}

// studyIn returns the named study of a config or, with no name, the one study that is all it has. Otherwise it is nil.
func studyIn(c *config.Config, name string) *config.Study {
	if name == "" && len(c.Studies) == 1 && len(c.Studies[0].Monitors()) == len(c.Monitors) {
		return &c.Studies[0]
	}
	if i := slices.IndexFunc(c.Studies, func(s config.Study) bool { return s.Name == name }); i >= 0 {
		return &c.Studies[i]
	}
	return nil
}

// studyFrom returns the named study of a config, or with no name its only one.
func studyFrom(path, name string) (*config.Study, error) {
	c, err := config.LoadDesigns(path)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, s := range c.Studies {
		names = append(names, s.Name)
	}
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	switch s := studyIn(c, name); {
	case s != nil:
		return s, nil
	case names == nil:
		return nil, fmt.Errorf("%s has no studies", path)
	}
	return nil, usagef("name one of the studies of %s: %s", path, suggest.Fix(name, names))
}

// ask makes a call that changes something, and returns the answer.
func ask[Answer, Body any](ctx context.Context, f changeFlags, method, path string, body *Body) (answer Answer, err error) {
	daemon, err := f.client()
	if err != nil {
		return answer, err
	}
	request := client.Request{Method: method, Path: path, Query: url.Values{}}
	if maps.Copy(request.Query, f.query); f.Note != "" {
		request.Query.Set("note", f.Note)
	}
	if body != nil {
		if request.Body, err = json.Marshal(body); err != nil {
			return answer, err
		}
	}
	return client.Do[Answer](ctx, daemon, request)
}

func (f changeFlags) changeStudy(ctx context.Context, c *console, done, method, path string, design *config.Study) error {
	s, err := ask[result.Study](ctx, f, method, path, design)
	switch {
	case err != nil:
		return err
	case f.JSON:
		return printJSON(c, s)
	}
	return c.sayf("%s the study %s (run %d, %s).", done, s.Name, s.Run, plain.Counted(len(s.Monitors), "monitor"))
}

type createStudy struct {
	Name   string `arg:"" optional:"" help:"Which study of the config, if it has several."`
	Config string `short:"c" required:"" predictor:"file" placeholder:"FILE" help:"The config."`
	changeFlags
}

func (s *createStudy) Run(ctx context.Context, c *console) error {
	design, err := studyFrom(s.Config, s.Name)
	if err != nil {
		return err
	}
	return s.changeStudy(ctx, c, "Created", http.MethodPost, "/studies", design)
}

type updateStudy struct{ createStudy }

func (s *updateStudy) Run(ctx context.Context, c *console) error {
	design, err := studyFrom(s.Config, s.Name)
	if err != nil {
		return err
	}
	return s.changeStudy(ctx, c, "Updated", http.MethodPut, client.Path("studies", design.Name), design)
}

type archiveStudy struct {
	Name string `arg:"" help:"The study."`
	changeFlags
}

func (s *archiveStudy) Run(ctx context.Context, c *console) error {
	return s.changeStudy(ctx, c, "Archived", http.MethodPost, client.Path("studies", s.Name, "archive"), nil)
}

type restartStudy struct {
	Name   string `arg:"" help:"The study."`
	Config string `short:"c" predictor:"file" placeholder:"FILE" help:"A config with the new run's design. Default: the same design."`
	changeFlags
}

func (s *restartStudy) Run(ctx context.Context, c *console) (err error) {
	var design *config.Study
	if s.Config != "" {
		if design, err = studyFrom(s.Config, s.Name); err != nil {
			return err
		}
	}
	return s.changeStudy(ctx, c, "Restarted", http.MethodPost, client.Path("studies", s.Name, "restart"), design)
}

type allocateCommand struct {
	Name   string `arg:"" help:"The study or monitor."`
	Shares string `arg:"" help:"The treatments' share together, as in 0.5; or each arm's, as in old=50,b=25,c=25. An arm that is left out gets none."`
	From   string `placeholder:"TIME" help:"From when it holds, by the rows' times, as in 2026-03-02T09:00:00Z. Default: now."`
	changeFlags
}

func (a *allocateCommand) phase() (phase config.Phase, err error) {
	if a.From != "" {
		if err := phase.From.UnmarshalText([]byte(a.From)); err != nil {
			return phase, usagef("--from: %v", err)
		}
	}
	if phase.Allocation, err = strconv.ParseFloat(a.Shares, 64); err == nil {
		return phase, nil
	}
	phase.Shares = map[string]float64{}
	for part := range strings.SplitSeq(a.Shares, ",") {
		label, share, _ := strings.Cut(part, "=")
		if phase.Shares[strings.TrimSpace(label)], err = strconv.ParseFloat(strings.TrimSpace(share), 64); err != nil {
			return phase, usagef("%.80q is not a share: write 0.5, or old=50,b=25,c=25", part)
		}
	}
	return phase, nil
}

func (a *allocateCommand) Run(ctx context.Context, c *console) error {
	phase, err := a.phase()
	if err != nil {
		return err
	}
	m, err := ask[result.Monitor](ctx, a.changeFlags, http.MethodPost, client.Path("monitors", a.Name, "allocation"),
		&phase)
	switch {
	case err != nil:
		return err
	case a.JSON:
		return printJSON(c, m)
	}
	return c.sayf("Declared for %s: %s. Change the router after this, not before.", a.Name,
		printable(describe.Allocation(m.Config, phase)))
}

// getStudy returns nil if the daemon has no study of the name.
func getStudy(ctx context.Context, daemon *client.Client, name string) (*result.Study, error) {
	s, err := client.Get[*result.Study](ctx, daemon, client.Path("studies", name), nil)
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusNotFound {
		return nil, nil
	}
	return s, err
}
