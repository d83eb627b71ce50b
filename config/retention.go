package config

// Retention says how long observations stay in the stream once a checkpoint covers them.
type Retention struct {
	KeepAll bool     `json:"keep_all,omitzero" doc:"Keeps every observation, for audit."`
	MaxAge  Duration `json:"max_age,omitzero" doc:"How long counted observations are kept."`
}

func (r *Retention) check(p problems) {
	if r.KeepAll && r.MaxAge != 0 {
		p.add("max_age", "contradicts keep_all: remove one of them")
	}
}
