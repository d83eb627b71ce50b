package web

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
)

func (c *call) flag(name string) (bool, error) {
	if text := c.query.Get(name); text != "" {
		value, err := strconv.ParseBool(text)
		if err != nil {
			return false, refuse(http.StatusBadRequest, "%s must be true or false", name)
		}
		return value, nil
	}
	return c.query.Has(name), nil
}

func (c *call) limit(fallback, most int) (int, error) {
	text := c.query.Get("limit")
	if text == "" {
		return fallback, nil
	}
	limit, err := strconv.Atoi(text)
	if err != nil || limit < 1 || limit > most {
		return 0, refuse(http.StatusBadRequest, "limit must be a number from 1 to %s", plain.Count(most))
	}
	return limit, nil
}

// number is the hypothesis that the path names.
func (c *call) number() (uint64, error) {
	number, err := strconv.ParseUint(c.r.PathValue("number"), 10, 64)
	if err != nil {
		return 0, refuse(http.StatusNotFound, "%.80q is not the number of a hypothesis", c.r.PathValue("number"))
	}
	return number, nil
}

// selection is the hypotheses that the path and the query ask for.
func (c *call) selection(pageSize int) (q result.Query, err error) {
	q = result.Query{
		Monitor: c.r.PathValue("name"), Search: c.query.Get("search"),
		Order: result.Order(c.query.Get("order")), Cursor: c.query.Get("cursor"), Direction: c.query.Get("direction"),
	}
	for name, values := range c.query {
		if field, ok := strings.CutPrefix(name, keyPrefix); ok {
			if len(values) > 1 {
				return q, refuse(http.StatusBadRequest, "%.80q is given twice", name)
			} else if q.Key == nil {
				q.Key = intake.Key{}
			}
			q.Key[field] = values[0]
		}
	}
	for name := range strings.FieldsFuncSeq(strings.Join(c.query["verdict"], ","), func(r rune) bool { return r == ',' }) {
		var verdict decision.Verdict
		if err := verdict.UnmarshalText([]byte(name)); err != nil {
			return q, refuse(http.StatusBadRequest, "%v", err)
		}
		q.Verdicts = append(q.Verdicts, verdict)
	}
	if q.Descending, err = c.flag("desc"); err != nil {
		return q, err
	}
	if q.Flagged, err = c.flag("flagged"); err != nil {
		return q, err
	}
	q.Limit, err = c.limit(pageSize, result.MaxLimit)
	return q, err
}
