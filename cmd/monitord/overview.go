package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/api/client"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/result"
)

// mostInFull is how many studies and monitors status prints in full, and mostReasons how many it gives the reason of.
const (
	mostInFull  = 10
	mostReasons = 10
)

// overview lists the first that are not archived. It is empty if details were asked for.
func (s *statusCommand) overview(ctx context.Context, daemon *client.Client) (api.Overview, error) {
	if s.All || s.JSON || len(s.Monitors) > 0 || s.Search != "" || len(s.Verdict) > 0 {
		return api.Overview{}, nil
	}
	query := s.query()
	query.Set("limit", strconv.Itoa(tableRows))
	o, err := client.Get[api.Overview](ctx, daemon, "/overview", query)
	o.Summaries = slices.DeleteFunc(o.Summaries, func(s result.Summary) bool { return s.Stage == result.Archived })
	return o, err
}

// nameAttention says in a line which of a few need a person.
func (c *console) nameAttention(o api.Overview) error {
	var names []string
	for _, s := range o.Summaries {
		if s.Stage == result.NeedsAPerson {
			names = append(names, fmt.Sprintf("%s (%s)", s.Name, s.Badges[0].Label))
		}
	}
	if names == nil {
		return nil
	}
	return c.sayf("A person should look at %s.", printable(plain.List(names, "and")))
}

// printOverview prints why the first need a person, and then a line for each of the next.
func (c *console) printOverview(o api.Overview) error {
	attention, decided, running := o.Stages[result.NeedsAPerson], o.Stages[result.Decided], o.Stages[result.UnderWay]
	text := fmt.Sprintf("Needing a person: %s. Decided: %s. Running: %s.\n", plain.Count(attention), plain.Count(decided), plain.Count(running))
	var rows [][]string
	for i, s := range o.Summaries {
		if s.Stage != result.NeedsAPerson || i >= mostReasons {
			rows = append(rows, []string{s.Name, badgeText(s), s.Owner, plain.Count(s.Accepted), plain.Count(s.Refused)})
			continue
		}
		text += "\n" + printable(s.Name+": "+badgeText(s))
		text += wrappedBelow(s.Reason)
		text += "\n"
	}
	if err := c.sayf("%s", text); err != nil {
		return err
	}
	if err := c.printTable([]string{"NAME", "RESULT", "OWNER", "ROWS", "REFUSED"}, rows); err != nil {
		return err
	}
	return c.sayf("These are %d of %s. Name one for its details, narrow them with --owner or --tag, or pass --all.",
		len(o.Summaries), plain.Count(attention+decided+running))
}

func badgeText(s result.Summary) string {
	labels := make([]string, len(s.Badges))
	for i, b := range s.Badges {
		if labels[i] = b.Label; b.Count > 0 {
			labels[i] += " (" + plain.Count(b.Count) + ")"
		}
	}
	return strings.Join(labels, ", ")
}
