package model

// Options are the keys under `model` in a config. Their order is part of every fingerprint, so new ones go last.
type Options struct {
	Type Name `json:"type" required:"true" doc:"The model."`
	gaussianOptions
	bernoulliOptions
	logrankOptions
	boundedOptions
	quantileOptions
	multinomialOptions
	simpleOptions
	ordinalOptions
}

// registry lists every model, in the order in which messages name them.
var registry = []struct {
	name Name
	make func(usual) Model
}{
	{"gaussian", func(u usual) Model { return gaussian{u} }},
	{"t", func(u usual) Model { return student{u} }},
	{"bernoulli", func(u usual) Model { return bernoulli{u} }},
	{"poisson", func(u usual) Model { return poisson{u} }},
	{"exponential", func(u usual) Model { return exponential{u} }},
	{"bounded", func(u usual) Model { return bounded{u} }},
	{"mean", func(u usual) Model { return mean{u} }},
	{"quantile", func(u usual) Model { return quantile{u} }},
	{"logrank", func(u usual) Model { return logrank{u} }},
	{"ordinal", func(u usual) Model { return ordinal{u} }},
	{"multinomial", func(u usual) Model { return multinomial{u} }},
	{"simple", func(u usual) Model { return simple{u} }},
	{"rank", func(u usual) Model { return rank{u} }},
}

// Name is a model's name in a config.
type Name string

// Names lists the names of all models.
func Names() []string {
	names := make([]string, len(registry))
	for i, entry := range registry {
		names[i] = string(entry.name)
	}
	return names
}

// New returns the model that a monitor's options name. An unknown name gives one that has no library value.
func New(s Setting) Model {
	for _, entry := range registry {
		if entry.name == s.Type {
			return entry.make(usual{s})
		}
	}
	return usual{s}
}

// Misnomers are what people call a model, each with what to write in its place.
var Misnomers = map[string]string{
	"binary": "bernoulli", "binomial": "bernoulli", "proportion": "bernoulli", "continuous": "mean",
	"ordered": "ordinal", "survival": "logrank", "cox": "logrank", "normal": "t, or gaussian if the standard deviation is known",
}
