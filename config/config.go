// Package config reads monitord's YAML, checks it, and turns each monitor into a design that the engine can run.
//
// The types here are plain data. A field's json tag names its key, its doc tag describes it in the JSON Schema,
// an enum tag lists the values it may take, and required:"true" means that it may not be left out.
// A field with written:"false" is filled in by the package, and is no key.
package config

// Config is a whole config file. Once it is checked, Monitors also has those that its studies compile to.
type Config struct {
	Monitors  []Monitor  `json:"monitors,omitzero" doc:"What to test or watch."`
	Studies   []Study    `json:"studies,omitzero" doc:"Experiments, trials and releases that need one answer from several metrics."`
	Sources   []Source   `json:"sources,omitzero" doc:"Existing streams and queries to read observations from."`
	Receivers []Receiver `json:"receivers,omitzero" doc:"Where decisions and alarms are sent."`
	Access    Access     `json:"access,omitzero" doc:"Credentials and TLS."`
	Retention Retention  `json:"retention,omitzero" doc:"How long observations are kept once they have been counted."`
	Memory    Memory     `json:"memory,omitzero" doc:"How much memory the daemon may use."`

	origin origin
}
