package config

// Access holds credentials and TLS.
type Access struct {
	Tokens []Token `json:"tokens,omitzero" doc:"Who may call the API and connect to the embedded NATS."`
}

// Token is one credential.
type Token struct {
	Name   string   `json:"name" required:"true" doc:"Who holds it, for the audit log."`
	Secret Secret   `json:"secret" required:"true" doc:"The token itself."`
	Roles  []string `json:"roles" required:"true" enum:"ingest,read,unblinded,admin" doc:"What it may do."`
}

func (a *Access) check(p problems) {
	for i, token := range a.Tokens {
		if len(token.Secret.Reveal()) < 16 {
			p.in("tokens").item(i).add("secret", "is shorter than 16 characters: make one with `openssl rand -hex 24`")
		}
	}
}
