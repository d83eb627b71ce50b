package config

import (
	"reflect"
	"slices"

	"go.yaml.in/yaml/v4"
)

// decodeStudy gives each metric the keys of its study, and decodes them all.
func (d *decoder) decodeStudy(node *yaml.Node, v reflect.Value, p problems) {
	if node.Kind != yaml.MappingNode {
		d.decodeStruct(node, v, p)
		return
	}
	// The study's own keys go first, so that a mistake in one is not repeated for every metric.
	before := len(p.list)
	shared := d.without(node, "name", "metrics")
	if d.decodeKeys(shared, v, p); len(p.list) > before {
		return
	}
	whole := &yaml.Node{Kind: yaml.MappingNode, Line: node.Line}
	for _, e := range d.entries(node, p) {
		value := unalias(e.value)
		if e.name == "metrics" && value.Kind == yaml.SequenceNode {
			if len(value.Content) > MaxMetrics {
				p.add("metrics", "there are more than %d: split the study", MaxMetrics)
				return
			}
			metrics := *value
			metrics.Content = nil
			for _, metric := range value.Content {
				metrics.Content = append(metrics.Content, d.inherit(unalias(metric), shared))
			}
			value = &metrics
		}
		whole.Content = append(whole.Content, e.key, value)
	}
	v.SetZero()
	d.decodeStruct(whole, v, p)
}

// inheritedByKey are the keys whose own keys are inherited one by one. Any other is inherited whole, or not at all.
var inheritedByKey = []string{"fields", "where", "window", "test", "family", "selection"}

// inherit returns a metric with the keys of its study that it doesn't have itself. Alpha is shared, not inherited.
func (d *decoder) inherit(metric, study *yaml.Node) *yaml.Node {
	if metric.Kind != yaml.MappingNode {
		return metric
	}
	quiet := newProblems() // decoding reports the same
	merged := &yaml.Node{Kind: yaml.MappingNode, Line: metric.Line, Content: slices.Clone(metric.Content)}
	own := d.entries(metric, quiet)
	for _, e := range d.entries(study, quiet) {
		value := unalias(e.value)
		if e.name == "test" && value.Kind == yaml.MappingNode {
			value = d.without(value, "alpha")
		}
		i := slices.IndexFunc(own, func(mine entry) bool { return mine.name == e.name })
		if i < 0 {
			merged.Content = append(merged.Content, e.key, value)
		} else if slices.Contains(inheritedByKey, e.name) {
			both := d.inherit(unalias(own[i].value), value)
			if at := slices.Index(merged.Content, own[i].key); at >= 0 {
				merged.Content[at+1] = both
			} else { // it came with <<
				merged.Content = append(merged.Content, own[i].key, both)
			}
		}
	}
	return merged
}

func (d *decoder) without(mapping *yaml.Node, names ...string) *yaml.Node {
	rest := &yaml.Node{Kind: yaml.MappingNode, Line: mapping.Line}
	for _, e := range d.entries(mapping, newProblems()) {
		if !slices.Contains(names, e.name) {
			rest.Content = append(rest.Content, e.key, e.value)
		}
	}
	return rest
}
