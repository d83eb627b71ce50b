package config

import "cmp"

// Retention bounds what NATS stores. Observations are dropped only once a snapshot covers them.
type Retention struct {
	KeepAll      bool     `json:"keep_all,omitzero" doc:"Keeps every observation, decision and refusal, for audit."`
	MaxAge       Duration `json:"max_age,omitzero" doc:"How long counted observations are kept. Default 7d."`
	MaxMegabytes int64    `json:"max_megabytes,omitzero" doc:"The size at which the observation stream pushes back on publishers. Counted observations are trimmed to a quarter of it. Default 2048."`
	MaxIDAge     Duration `json:"max_id_age,omitzero" doc:"How long ids and idempotency keys are remembered, at least. A later repeat counts again. Default: for the whole run."`
	MaxAuditAge  Duration `json:"max_audit_age,omitzero" doc:"How long entries of the audit log are kept. Default: for ever."`
}

// Age is how long counted observations are kept, or 0 for ever.
func (r Retention) Age() Duration {
	if r.KeepAll {
		return 0
	}
	return cmp.Or(r.MaxAge, Duration(7*day))
}

// Bytes is the limit of the observation stream, or 0 for none.
func (r Retention) Bytes() int64 {
	if r.KeepAll {
		return 0
	}
	return cmp.Or(r.MaxMegabytes, 2048) << 20
}

func (r *Retention) check(p problems) {
	if r.KeepAll && r.MaxAge != 0 {
		p.add("max_age", "contradicts keep_all: remove one of them")
	}
	if r.KeepAll && r.MaxAuditAge != 0 {
		p.add("max_audit_age", "contradicts keep_all: remove one of them")
	}
	if r.KeepAll && r.MaxMegabytes != 0 {
		p.add("max_megabytes", "contradicts keep_all: remove one of them")
	}
	if r.MaxMegabytes != 0 && (r.MaxMegabytes < 16 || r.MaxMegabytes > 1<<24) {
		p.add("max_megabytes", "must be between 16 and 16777216")
	}
}
