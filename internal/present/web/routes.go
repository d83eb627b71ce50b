package web

import (
	"slices"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/present/report"
)

type route struct {
	pattern string
	serve   func(*call) error
	// roles are all needed. With none, the route is open to anyone who can reach the port.
	roles      []config.Role
	parameters []string // of the query, for a route under /api/
	page       bool     // the answer is for a browser
	bulk       bool     // it has the limits of ingestion
}

const (
	keyPrefix    = "key."
	keyParameter = keyPrefix + "FIELD"
)

var (
	ingest  = []config.Role{config.RoleIngest}
	read    = []config.Role{config.RoleRead}
	admin   = []config.Role{config.RoleAdmin}
	release = []config.Role{config.RoleIngest, config.RoleRead}

	filters  = []string{keyParameter, "search", "verdict", "direction", "flagged"}
	paged    = slices.Concat(filters, []string{"order", "desc", "limit", "cursor"})
	reported = []string{"monitor", "closed", "title"}
	sought   = []string{"owner", "tag", "search"}
	noted    = []string{"note"}
	uploaded = []string{"name", "confirm", "complete", "as_of"}
	inParts  = slices.Concat(uploaded, []string{"part", "last", "one_look"})
)

func logOf(name string) []string { return []string{name, "newest", "limit", "cursor"} }

var routes = []route{
	{pattern: "GET /-/healthy", serve: (*call).healthy},
	{pattern: "GET /-/ready", serve: (*call).ready},
	{pattern: "GET /metrics", serve: (*call).metrics, roles: read},
	{pattern: "GET /api/v1/status", serve: (*call).status, roles: read},
	{pattern: "GET /api/v1/overview", serve: (*call).getOverview, roles: read, parameters: slices.Concat(sought, []string{"stage", "limit"})},
	{pattern: "GET /api/v1/backup", serve: (*call).backup, roles: admin},
	{pattern: "POST /api/v1/verify", serve: (*call).verify, roles: admin},
	{pattern: "POST /api/v1/reload", serve: (*call).reload, roles: admin},

	{pattern: "POST /api/v1/sources/{source}/observations", serve: (*call).observe, roles: ingest, parameters: []string{"wait", "confirm"}, bulk: true},
	{pattern: "GET /api/v1/sources/{source}", serve: (*call).describeSource, roles: ingest},
	{pattern: "POST /api/v1/sources/{source}/uploads", serve: (*call).uploadFile, roles: ingest, parameters: uploaded},
	{pattern: "POST /api/v1/sources/{source}/uploads/{upload}", serve: (*call).uploadPart, roles: ingest, parameters: inParts, bulk: true},

	{pattern: "GET /api/v1/monitors", serve: (*call).listMonitors, roles: read, parameters: sought},
	{pattern: "POST /api/v1/monitors", serve: (*call).createMonitor, roles: admin, parameters: noted},
	{pattern: "GET /api/v1/monitors/{name}", serve: (*call).getMonitor, roles: read},
	{pattern: "PUT /api/v1/monitors/{name}", serve: (*call).putMonitor, roles: admin, parameters: noted},
	{pattern: "POST /api/v1/monitors/{name}/archive", serve: (*call).archiveMonitor, roles: admin, parameters: noted},
	{pattern: "POST /api/v1/monitors/{name}/restart", serve: (*call).restartMonitor, roles: admin, parameters: noted},
	{pattern: "POST /api/v1/monitors/{name}/move", serve: (*call).moveMonitor, roles: admin, parameters: []string{"to", "note"}},
	{pattern: "POST /api/v1/monitors/{name}/pause", serve: (*call).pauseMonitor, roles: admin, parameters: []string{"for", "note"}},
	{pattern: "POST /api/v1/monitors/{name}/accept-gap", serve: (*call).acceptGap, roles: admin, parameters: noted},

	{pattern: "GET /api/v1/monitors/{name}/hypotheses", serve: (*call).listHypotheses, roles: read, parameters: paged},
	{pattern: "GET /api/v1/monitors/{name}/hypotheses.csv", serve: (*call).hypothesesCSV, roles: read, parameters: append([]string{"blinded"}, filters...)},
	{pattern: "GET /api/v1/monitors/{name}/hypotheses/{number}", serve: (*call).getHypothesis, roles: read},
	{pattern: "POST /api/v1/monitors/{name}/decide", serve: (*call).decide, roles: read, parameters: paged},

	{pattern: "GET /api/v1/monitors/{name}/gate", serve: (*call).lookAtGate, roles: read, parameters: []string{keyParameter}},
	{pattern: "POST /api/v1/monitors/{name}/gate", serve: (*call).gateRelease, roles: release, parameters: []string{"release"}},
	{pattern: "POST /api/v1/monitors/{name}/gate/promote", serve: (*call).flaggerPromote, roles: release},
	{pattern: "POST /api/v1/monitors/{name}/gate/rollback", serve: (*call).flaggerRollback, roles: read},

	{pattern: "GET /api/v1/studies", serve: (*call).listStudies, roles: read, parameters: sought},
	{pattern: "POST /api/v1/studies", serve: (*call).createStudy, roles: admin, parameters: noted},
	{pattern: "GET /api/v1/studies/{name}", serve: (*call).getStudy, roles: read},
	{pattern: "PUT /api/v1/studies/{name}", serve: (*call).putStudy, roles: admin, parameters: noted},
	{pattern: "POST /api/v1/studies/{name}/archive", serve: (*call).archiveStudy, roles: admin, parameters: noted},
	{pattern: "POST /api/v1/studies/{name}/restart", serve: (*call).restartStudy, roles: admin, parameters: noted},
	{pattern: "POST /api/v1/studies/{name}/allocation", serve: (*call).allocateStudy, roles: admin, parameters: noted},
	{pattern: "POST /api/v1/monitors/{name}/allocation", serve: (*call).allocateMonitor, roles: admin, parameters: noted},
	{pattern: "GET /api/v1/studies/{name}/recommendation", serve: (*call).getRecommendation, roles: read},
	{pattern: "GET /api/v1/studies/{name}/gate", serve: (*call).lookAtGate, roles: read},
	{pattern: "POST /api/v1/studies/{name}/gate", serve: (*call).gateRelease, roles: release, parameters: []string{"release"}},
	{pattern: "POST /api/v1/studies/{name}/gate/promote", serve: (*call).flaggerPromote, roles: release},
	{pattern: "POST /api/v1/studies/{name}/gate/rollback", serve: (*call).flaggerRollback, roles: read},

	{pattern: "GET /api/v1/decisions", serve: (*call).listDecisions, roles: read, parameters: logOf("monitor")},
	{pattern: "GET /api/v1/refusals", serve: (*call).listRefusals, roles: read, parameters: logOf("source")},
	{pattern: "GET /api/v1/refusals.csv", serve: (*call).refusalsCSV, roles: read, parameters: append([]string{"blinded"}, refusalFilters...)},
	{pattern: "GET /api/v1/audit", serve: (*call).listAudit, roles: read, parameters: logOf("monitor")},

	{pattern: "GET /api/v1/report", serve: (*call).reportHTML, roles: read, parameters: reported},
	{pattern: "GET /api/v1/report.csv", serve: (*call).reportCSV, roles: read, parameters: reported},
	{pattern: "GET /api/v1/openapi.yaml", serve: asset("application/yaml", openAPI)},
	{pattern: "/api/", serve: (*call).notFound},

	{pattern: "GET /{$}", serve: (*call).overviewPage, roles: read, page: true},
	{pattern: "GET /studies/{name}", serve: (*call).studyPage, roles: read, page: true},
	{pattern: "GET /monitors/{name}", serve: (*call).monitorPage, roles: read, page: true},
	{pattern: "GET /monitors/{name}/{number}", serve: (*call).hypothesisPage, roles: read, page: true},
	{pattern: "GET /monitors/{name}/{number}/loss", serve: (*call).lossPage, roles: read, page: true},
	{pattern: "GET /decisions", serve: (*call).decisionsPage, roles: read, page: true},
	{pattern: "GET /refusals", serve: (*call).refusalsPage, roles: read, page: true},
	{pattern: "GET /audit", serve: (*call).auditPage, roles: read, page: true},
	{pattern: "GET /static/dashboard.css", serve: asset("text/css; charset=utf-8", []byte(report.Style+dashboardStyle))},
	{pattern: "GET /static/dashboard.js", serve: asset("text/javascript; charset=utf-8", dashboardScript)},
	{pattern: "GET /static/icon.svg", serve: asset("image/svg+xml", icon)},
	{pattern: "/", serve: (*call).notFound, page: true},
}
