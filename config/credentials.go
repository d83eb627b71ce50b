package config

import (
	"crypto/x509"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Credentials are how monitord and an HTTP server that it calls know each other. A user and password go in the URL.
type Credentials struct {
	Token   Secret            `json:"token,omitzero" doc:"A bearer token."`
	Headers map[string]Secret `json:"headers,omitempty" doc:"More request headers, such as X-Scope-OrgID."`
	CA      Path              `json:"ca,omitzero" doc:"A PEM file with the authorities to trust, in place of the system's."`
}

// Authorities returns the certificates to trust, or nil for the system's.
func (c *Credentials) Authorities() (*x509.CertPool, error) {
	if c.CA == "" {
		return nil, nil
	}
	content, err := readFile(string(c.CA))
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(content) {
		return nil, fmt.Errorf("%s holds no PEM certificate", c.CA)
	}
	return pool, nil
}

var headerName = regexp.MustCompile(`^[\w.-]+$`)

func (c *Credentials) check(p problems) {
	if _, err := c.Authorities(); err != nil {
		p.add("ca", "%v", err)
	}
	if strings.ContainsFunc(c.Token.Reveal(), unicode.IsControl) {
		p.add("token", "has a line break or another control character")
	}
	for name, value := range c.Headers {
		if !headerName.MatchString(name) || strings.ContainsFunc(value.Reveal(), unicode.IsControl) {
			p.in("headers").add(name, "is not a valid HTTP header: look for a space in the name or a line break in the value")
		}
	}
}

// checkURL never quotes the address, which may hold a password or a token.
func checkURL(p problems, address Secret, schemes ...string) {
	u, err := url.Parse(address.Reveal())
	if err != nil || u.Hostname() == "" || !slices.Contains(schemes, u.Scheme) {
		p.add("", "is not a URL that starts with %s:// and a host", strings.Join(schemes, ":// or "))
	}
}
