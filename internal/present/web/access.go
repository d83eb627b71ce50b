package web

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/monitord/monitord/config"
)

var protectiveHeaders = http.Header{
	"Cache-Control":                {"no-store"},
	"Content-Security-Policy":      {"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"},
	"Cross-Origin-Opener-Policy":   {"same-origin"},
	"Cross-Origin-Resource-Policy": {"same-origin"},
	"Referrer-Policy":              {"same-origin"},
	"X-Content-Type-Options":       {"nosniff"},
}

var crossOriginWrites = http.NewCrossOriginProtection()

// admit finds out who is calling, and refuses a call that isn't theirs to make.
func (c *call) admit(route route) error {
	for name, values := range protectiveHeaders {
		c.w.Header()[name] = values
	}
	access := &c.backend.Config().Access
	// With no tokens, being on this machine is the only credential. A web page can point its own name
	// at 127.0.0.1, but can't make the browser send another name for it.
	if len(access.Tokens) == 0 && !isLoopback(c.r.Host) {
		return refuse(http.StatusForbidden, "with no access.tokens in its config, monitord answers only to localhost, not to %.80q", c.r.Host)
	}
	if crossOriginWrites.Check(c.r) != nil || isEmbeddedElsewhere(c.r) {
		return refuse(http.StatusForbidden, "a page from another origin may not call monitord")
	}
	if route.roles == nil {
		return nil
	}
	var known bool
	if c.token, known = access.Identify(secretOf(c.r)); !known {
		c.w.Header()["Www-Authenticate"] = []string{`Basic realm="monitord", charset="UTF-8"`, `Bearer realm="monitord"`}
		if secretOf(c.r) != "" {
			return refuse(http.StatusUnauthorized, "this is not the secret of any token in access.tokens")
		}
		return refuse(http.StatusUnauthorized, "a valid token is needed: send it as a bearer token, or as the password with any user name")
	}
	for _, role := range route.roles {
		if err := c.need(role, "this"); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) need(role config.Role, what string) error {
	if !c.token.Can(role) {
		return refuse(http.StatusForbidden, "%s needs the %s role, which the token %q doesn't have", what, role, c.token.Name)
	}
	return nil
}

// secretOf also takes Basic authentication, which is what browsers and Flagger can send. Unlike a cookie,
// a browser doesn't offer it to the other ports of a host.
func secretOf(r *http.Request) string {
	if scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(secret)
	}
	_, password, _ := r.BasicAuth()
	return password
}

func isLoopback(hostPort string) bool {
	host := strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostPort}).Hostname()), ".")
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// isEmbeddedElsewhere reports whether another origin's page is fetching this, rather than linking to it.
func isEmbeddedElsewhere(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	return (site == "cross-site" || site == "same-site") && r.Header.Get("Sec-Fetch-Dest") != "document"
}
