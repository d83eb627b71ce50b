package web

import (
	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/result"
)

func (c *call) listHypotheses() error {
	q, err := c.selection(result.DefaultLimit)
	if err != nil {
		return err
	}
	page, err := c.reader().States(c.ctx, q)
	if err != nil {
		return err
	}
	return c.reply(result.Hypotheses{Hypotheses: page.States, Next: page.Next})
}

func (c *call) getHypothesis() error {
	number, err := c.number()
	if err != nil {
		return err
	}
	h, err := c.reader().Hypothesis(c.ctx, c.r.PathValue("name"), number, true)
	if err != nil {
		return err
	}
	if h.Record.Blinded {
		return c.reply(api.BlindedDetail{Record: h.Record})
	}
	return c.reply(h.Detail)
}

func (c *call) decide() error {
	q, err := c.selection(result.DefaultLimit)
	if err != nil {
		return err
	}
	body, err := c.body()
	if err != nil {
		return err
	}
	loss, err := config.ParseLoss(body)
	if err != nil {
		return err
	}
	page, err := c.reader().Decide(c.ctx, q, *loss)
	if err != nil {
		return err
	}
	return c.reply(page)
}
