package web

import "github.com/monitord/monitord/config"

// Route is a route, for the tests that go through a real daemon.
type Route struct {
	Pattern    string
	Roles      []config.Role
	Parameters []string
	Page       bool
}

func Routes() (all []Route) {
	for _, r := range routes {
		all = append(all, Route{r.pattern, r.roles, r.parameters, r.page})
	}
	return all
}

var OpenAPI = openAPI
