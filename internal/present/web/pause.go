package web

import (
	"net/http"

	"github.com/monitord/monitord/internal/catalog"
)

func (c *call) pauseMonitor() error {
	change := catalog.Change{Action: catalog.PauseLearning, Name: c.r.PathValue("name")}
	if err := change.Length.UnmarshalText([]byte(c.query.Get("for"))); err != nil {
		return refuse(http.StatusBadRequest, "for: %v", err)
	}
	return c.change(http.StatusOK, change)
}
