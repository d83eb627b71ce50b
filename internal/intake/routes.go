package intake

import "github.com/monitord/monitord/config"

// Routes returns, for each field that has them, the labels without which a row of a source is nothing to the monitor.
func Routes(c *config.Monitor, source string) map[string][]string {
	where := c.Where
	switch a := c.Assignment; {
	case c.Rows == config.Table:
		return nil // a table with none of its rows is still a table
	case a != nil && source == c.Source:
		return nil // any row of the outcomes moves their time on
	case a != nil:
		where = a.Where
	}
	routes := map[string][]string{}
	for _, condition := range where.Conditions() {
		if !condition.Compares() {
			routes[condition.Field] = where[condition.Field]
		}
	}
	return routes
}

// CountFiltered counts rows that were not shown to the population, since they had none of its labels.
func (p *Population) CountFiltered(rows int64) {
	if p.Changed = true; p.first() {
		for _, m := range p.active {
			m.Counts.Filtered += rows
		}
	}
}
