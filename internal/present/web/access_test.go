package web_test

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/present/web"
)

// requestFor fills in a route's pattern.
func requestFor(route web.Route, monitor string) string {
	request := strings.NewReplacer("{name}", monitor, "{source}", monitor, "{number}", "0", "{$}", "").Replace(route.Pattern)
	if request[0] == '/' {
		return "GET " + request + "nowhere"
	}
	return request
}

func TestEachRouteNeedsItsRoles(t *testing.T) {
	s := start(t, levels+tokens)
	holds := map[string][]config.Role{
		"ingest": {"ingest"}, "read": {"read"}, "unblinded": {"read"}, "admin": {"ingest", "read", "admin"},
	}
	var public []string
	for _, route := range web.Routes() {
		request := requestFor(route, "level")
		if route.Roles == nil {
			public = append(public, route.Pattern)
			continue
		}
		s.want(401, "token", request, "")
		s.as("nobody").want(401, "token", request, "")
		for name, roles := range holds {
			allowed := !slices.ContainsFunc(route.Roles, func(r config.Role) bool { return !slices.Contains(roles, r) })
			a := s.as(name).call(request, "")
			if a.status == 401 || a.status >= 500 || (a.status == 403) == allowed || strings.Contains(a.body, "secret-of") {
				t.Errorf("%s as %s: %d %.300s", request, name, a.status, a.body)
			}
		}
	}
	want := []string{
		"GET /-/healthy", "GET /-/ready", "GET /api/v1/openapi.yaml", "/api/",
		"GET /static/dashboard.css", "GET /static/dashboard.js", "GET /static/icon.svg", "/",
	}
	if !slices.Equal(public, want) {
		t.Errorf("the routes that need no token are %q", public)
	}
	s.want(200, "ready", "GET /-/ready", "", "Host: monitord.example")
	s.want(200, "Overview", "GET /", "", "Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte("anyone:"+secret("read"))))
	if strings.Contains(s.log.String(), "secret-of") {
		t.Errorf("a secret is in the log:\n%s", s.log)
	}
}

// The names here are only the text of headers. Every request goes to the test's own daemon.
func TestOtherOriginsCanNeitherReadNorWrite(t *testing.T) {
	s := start(t, levels)
	const post = "POST /api/v1/sources/level/observations"
	for _, route := range web.Routes() {
		s.want(403, "localhost", requestFor(route, "level"), "", "Host: rebound.example:9750", "Sec-Fetch-Site: same-origin")
	}
	for _, host := range []string{"localhost.example", "127.0.0.1.example:9750", "notlocalhost"} {
		s.want(403, "localhost", post, reading("a", 0), "Host: "+host)
	}
	for _, headers := range [][]string{
		{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: empty", "Content-Type: text/plain"},
		{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"}, // a form
		{"Sec-Fetch-Site: same-site", "Sec-Fetch-Dest: empty"},     // another port
		{"Origin: http://other.example"},                           // an old browser
		{"Origin: null"},
	} {
		s.want(403, "origin", post, reading("a", 0), headers...)
		s.want(403, "origin", "POST /api/v1/monitors/level/archive", "", headers...)
	}
	for _, destination := range []string{"empty", "script", "image", "iframe"} {
		s.want(403, "origin", "GET /api/v1/monitors", "", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: "+destination)
	}
	if a := s.call("GET /api/v1/monitors", "", "Origin: http://other.example"); a.header.Get("Access-Control-Allow-Origin") != "" {
		t.Error("an old browser would let another origin read the answer")
	}

	s.want(200, "Overview", "GET /", "", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document") // a link in an alert
	for _, host := range []string{"localhost:1", "LOCALHOST", "[::1]:9750", "127.0.0.1"} {
		s.send("level", reading("a", 0), "Host: "+host)
	}
	if n := s.accepted("level"); n != 4 {
		t.Errorf("%d rows were counted, want the 4 that were let in", n)
	}
}
