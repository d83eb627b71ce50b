package web

import (
	"bytes"
	"embed"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/present/report"
	"github.com/monitord/monitord/internal/result"
)

const htmlType = "text/html; charset=utf-8"

var (
	//go:embed pages
	pageFiles embed.FS
	//go:embed static/dashboard.css
	dashboardStyle string
	//go:embed static/dashboard.js
	dashboardScript []byte
	//go:embed static/icon.svg
	icon []byte
	//go:embed openapi.yaml
	openAPI []byte
)

func asset(contentType string, content []byte) func(*call) error {
	return func(c *call) error { return c.send(http.StatusOK, contentType, content) }
}

// layout is what a page's template is made from.
type layout[Content any] struct{ template *template.Template }

func newLayout[Content any](file string) layout[Content] {
	functions := template.FuncMap{
		"number": plain.Number, "lag": plain.Count[uint64], "excerpt": excerpt,
		"flagged": func() result.Meaning { return result.MeansFlagged },
		"address": address, "list": func(items []string) string { return plain.List(items, "and") },
	}
	return layout[Content]{template.Must(report.Parts().Funcs(functions).ParseFS(pageFiles, "pages/layout.html", "pages/parts.html", "pages/"+file))}
}

// page is what a template is given.
type page[Content any] struct {
	*frame
	Content Content
}

// frame is what every page has around its content.
type frame struct {
	Title string
	// Section is the item of the menu that it belongs to.
	Section string
	// Blinded says that something on the page is withheld, or would be if its reader had not asked for it.
	Blinded bool
	// Masked says that blinded entries are listed without their text, and not left out.
	Masked bool
	// Still says that it doesn't update itself.
	Still bool

	call *call
}

func (l layout[Content]) show(c *call, status int, f frame, content Content) error {
	f.call = c
	f.Still = f.Still || f.Unblinded() // each look is on record, so each should be meant
	var html bytes.Buffer
	if err := l.template.ExecuteTemplate(&html, "layout", page[Content]{&f, content}); err != nil {
		return refuse(http.StatusInternalServerError, "the page could not be made: %v", err)
	}
	return c.send(status, htmlType, html.Bytes())
}

// Reader names the token in use, if there are tokens.
func (f *frame) Reader() string {
	if len(f.call.backend.Config().Access.Tokens) == 0 {
		return ""
	}
	return f.call.token.Name
}

// MayUnblind and Unblinded say whether the reader can see blinded results, and whether this page shows some.
func (f *frame) MayUnblind() bool { return f.call.token.Can(config.RoleUnblinded) }
func (f *frame) Unblinded() bool  { return len(f.call.looked)+len(f.call.viewed) > 0 }

// Query is a parameter of the page's address.
func (f *frame) Query(name string) string { return f.call.query.Get(name) }

// Carry is the query that keeps a link to another page unblinded.
func (f *frame) Carry() string {
	if f.Unblinded() {
		return "?unblind=true"
	}
	return ""
}

// placeParameters say which page of a list is shown.
var placeParameters = []string{"cursor", "page", "listing"}

// address is that of a path with these parameters, less those that are empty.
func address(path string, pairs ...string) string {
	query := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			query.Set(pair[0], pair[1])
		}
	}
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

// Passing is the address of another path with this page's parameters, which keeps a loss as it was typed.
func (f *frame) Passing(path string) string {
	return (&url.URL{Path: path, RawQuery: f.Kept("edit").Encode()}).String()
}

// With is the address of the first page of this one, with parameters set or, by an empty value, removed.
func (f *frame) With(pairs ...string) string {
	query := url.Values{}
	maps.Copy(query, f.call.query)
	for _, name := range placeParameters {
		query.Del(name)
	}
	for pair := range slices.Chunk(pairs, 2) {
		if query.Set(pair[0], pair[1]); pair[1] == "" {
			query.Del(pair[0])
		}
	}
	return (&url.URL{Path: f.call.r.URL.Path, RawQuery: query.Encode()}).String()
}

// Kept lists the parameters that a form with these fields has to pass on.
func (f *frame) Kept(fields ...string) url.Values {
	kept := maps.Clone(f.call.query)
	maps.DeleteFunc(kept, func(name string, _ []string) bool {
		return slices.Contains(placeParameters, name) || slices.Contains(fields, name)
	})
	return kept
}

func excerpt(text string) string {
	const most = 240
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

var errorLayout = newLayout[string]("error.html")

func (c *call) errorPage(status int, err error) {
	text := err.Error()
	if status == http.StatusUnauthorized {
		text = "Reload this page to sign in. Give your access token as the password; the user name doesn't matter."
	}
	_ = errorLayout.show(c, status, frame{Title: http.StatusText(status), Still: true}, text) // its template can't fail
}

func (c *call) notFound() error {
	return refuse(http.StatusNotFound, "there is no %s %.200s", c.r.Method, c.r.URL.Path)
}
