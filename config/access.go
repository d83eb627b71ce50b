package config

import (
	"crypto/sha256"
	"crypto/subtle"
	"slices"
)

// Role is something that a token may do.
type Role string

// The roles.
const (
	RoleIngest    Role = "ingest"    // send observations
	RoleRead      Role = "read"      // read results
	RoleUnblinded Role = "unblinded" // read those of blinded monitors by arm too
	RoleAdmin     Role = "admin"     // change monitors and take backups; also ingest and read, but not unblinded
)

// Access holds credentials and TLS.
type Access struct {
	Tokens []Token     `json:"tokens,omitzero" doc:"Who may call the API and connect to the embedded NATS. With none, both listen on loopback only."`
	TLS    *TLS        `json:"tls,omitzero" doc:"The certificate of the API and the embedded NATS."`
	NATS   OutsideNATS `json:"nats,omitzero" doc:"Credentials for the outside NATS of --nats or, without that, for the servers of sources."`
}

// Token is one credential.
type Token struct {
	Name   string `json:"name" required:"true" doc:"Who holds it, for the audit log."`
	Secret Secret `json:"secret" required:"true" doc:"The token itself."`
	Roles  []Role `json:"roles" required:"true" enum:"ingest,read,unblinded,admin" doc:"What it may do."`
}

// TLS is a server certificate.
type TLS struct {
	Cert Path `json:"cert" required:"true" doc:"A PEM file with the certificate chain."`
	Key  Path `json:"key" required:"true" doc:"A PEM file with its private key."`
}

// OutsideNATS is how the daemon identifies itself to a NATS that it doesn't run.
type OutsideNATS struct {
	Credentials Path   `json:"credentials,omitzero" doc:"A .creds file, with a user's JWT and seed."`
	User        string `json:"user,omitzero" doc:"A user name."`
	Password    Secret `json:"password,omitzero" doc:"That user's password."`
	Token       Secret `json:"token,omitzero" doc:"A token."`
	CA          Path   `json:"ca,omitzero" doc:"A PEM file with the authorities to trust, in place of the system's."`
	TLS         *TLS   `json:"tls,omitzero" doc:"A client certificate."`
	Domain      string `json:"domain,omitzero" doc:"The JetStream domain for monitord's streams. Default: that of the server it connects to."`
}

// Can reports whether the token's roles include or imply the role.
func (t Token) Can(role Role) bool {
	has := func(r Role) bool { return slices.Contains(t.Roles, r) }
	return has(role) || role == RoleRead && has(RoleUnblinded) || role != RoleUnblinded && has(RoleAdmin)
}

// Identify returns the token with this secret. With no tokens configured, everyone is an
// anonymous admin: the daemon then listens on loopback only, and has no blinded monitor.
func (a *Access) Identify(secret string) (Token, bool) {
	if len(a.Tokens) == 0 {
		return Token{Name: "anonymous", Roles: []Role{RoleAdmin}}, true
	}
	given := sha256.Sum256([]byte(secret)) // so that the time taken doesn't tell a secret's length
	for _, token := range a.Tokens {
		if want := sha256.Sum256([]byte(token.Secret.Reveal())); subtle.ConstantTimeCompare(given[:], want[:]) == 1 {
			return token, true
		}
	}
	return Token{}, false
}

func (a *Access) check(p problems) {
	for i, token := range a.Tokens {
		p := p.in("tokens").item(i)
		if len(token.Secret.Reveal()) < 16 {
			p.add("secret", "is shorter than 16 characters: make one with `openssl rand -hex 24`")
		}
		if len(token.Roles) == 0 {
			p.add("roles", "is empty: give at least one of ingest, read, unblinded and admin")
		}
		for _, earlier := range a.Tokens[:i] {
			if token.Name == earlier.Name {
				p.add("name", "%q is used twice: the audit log could not tell them apart", token.Name)
			} else if token.Secret == earlier.Secret {
				p.add("secret", "is also that of %q: give each token its own", earlier.Name)
			}
		}
	}
	checkDomain(p.in("nats"), a.NATS.Domain)
	if (a.NATS.User == "") != (a.NATS.Password == "") {
		p.add("nats", "needs both user and password, or neither")
	}
}
