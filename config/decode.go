package config

import (
	"cmp"
	"encoding"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/unicode/norm"

	"github.com/monitord/monitord/internal/base/suggest"
	"github.com/monitord/monitord/internal/model"
)

// Path names a file. In a config it is relative to the config's own folder.
type Path string

// decoder fills the config's types from YAML nodes. It does what the YAML library's own decoding can't:
// it keeps labels as they were typed, notes the line of every path, and words each mistake with its fix.
type decoder struct {
	folder      string
	readSecrets bool
	secretsOf   string // without readSecrets, the path of the one part whose secrets are read
	origin      origin
}

func (d *decoder) decode(node *yaml.Node, v reflect.Value, choices []string, p problems) {
	if node = unalias(node); isEmpty(node) && v.Kind() != reflect.String {
		p.add("", "is empty: give it a value, or remove it")
		return
	}
	for v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	_, isText := v.Addr().Interface().(encoding.TextUnmarshaler)
	switch {
	case v.Type() == reflect.TypeFor[Secret]():
		v.SetString(d.secret(node, p))
	case v.Type() == reflect.TypeFor[Study]():
		d.decodeStudy(node, v, p)
	case v.Kind() == reflect.Struct && !isText:
		d.decodeStruct(node, v, p)
	case v.Kind() == reflect.Map:
		d.decodeMap(node, v, p)
	case v.Kind() == reflect.Slice && !isText:
		d.decodeList(node, v, choices, p)
	case node.Kind != yaml.ScalarNode:
		p.add("", "takes one value, not %s", kindOf(node))
	case choices != nil && !slices.Contains(choices, node.Value):
		p.add("", "%.64q is unknown: %s", node.Value, fixForChoice(node.Value, choices))
	default:
		if err := d.setScalar(node.Value, v); err != nil {
			p.add("", "%v", err)
		}
	}
}

func unalias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isEmpty(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}

func kindOf(node *yaml.Node) string {
	switch node.Kind {
	case yaml.MappingNode:
		return "keys and values"
	case yaml.SequenceNode:
		return "a list"
	}
	return "a single value"
}

type entry struct {
	name       string
	key, value *yaml.Node
}

// entries lists a mapping's own keys and then those that it merges in with <<.
func (d *decoder) entries(node *yaml.Node, p problems) []entry {
	var entries []entry
	firstLine := map[string]int{}
	for queue := []*yaml.Node{node}; len(queue) > 0; queue = queue[1:] {
		mapping := unalias(queue[0])
		if mapping.Kind != yaml.MappingNode {
			p.add("", "<< takes an alias of keys and values, not %s", kindOf(mapping))
			continue
		}
		for pair := range slices.Chunk(mapping.Content, 2) {
			name, value := unalias(pair[0]), pair[1]
			switch {
			case name.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
				queue = append(queue, value.Content...)
			case name.ShortTag() == "!!merge":
				queue = append(queue, value)
			case firstLine[name.Value] == 0:
				firstLine[name.Value] = name.Line
				p.in(name.Value).setLine(name.Line)
				entries = append(entries, entry{name.Value, name, value})
			case mapping == node:
				p.in(name.Value).setLine(name.Line)
				p.add(name.Value, "is also on line %d: remove one of them", firstLine[name.Value])
			}
		}
	}
	return entries
}

func (d *decoder) decodeStruct(node *yaml.Node, v reflect.Value, p problems) {
	keys := keysOf(v.Type())
	names := namesOf(keys)
	if node.Kind != yaml.MappingNode {
		example := "…"
		if slices.Contains(keys[0].choices, node.Value) {
			example = node.Value
		}
		p.add("", "takes keys and values, not %s: write it as {%s: %s}", kindOf(node), names[0], example)
		return
	}
	misspelt := d.decodeKeys(node, v, p)
	for _, k := range keys {
		if k.required && !misspelt && !p.given(k.name) {
			p.add(k.name, "is missing. %s", strings.TrimSpace(k.field.Tag.Get("doc")+" "+listChoices(k.choices)))
		}
	}
}

// decodeKeys decodes the keys that a mapping has, and reports whether any is unknown.
func (d *decoder) decodeKeys(node *yaml.Node, v reflect.Value, p problems) (misspelt bool) {
	keys := keysOf(v.Type())
	names := namesOf(keys)
	for _, e := range d.entries(node, p) {
		if i := slices.Index(names, e.name); i >= 0 {
			d.decode(e.value, v.FieldByIndex(keys[i].field.Index), keys[i].choices, p.in(e.name))
		} else {
			misspelt = true
			p.add(e.name, "unknown key: %s", fixForKey(e, v.Type(), names))
		}
	}
	return misspelt
}

func listChoices(choices []string) string {
	if choices == nil {
		return ""
	}
	return "One of " + strings.Join(choices, ", ") + "."
}

// misnomers are what people call a choice, with the choice and, after a comma, any advice.
var misnomers = map[string]string{
	"noninferiority": "less, with the margin as test.null_value; or greater, if a high outcome is good",
	"equivalence":    "two-sided, with a test.margin",
}

func fixForChoice(name string, choices []string) string {
	plain := strings.ReplaceAll(strings.ToLower(name), "-", "")
	advice := cmp.Or(misnomers[plain], model.Misnomers[plain])
	if choice, _, _ := strings.Cut(advice, ","); slices.Contains(choices, choice) {
		return "use " + advice
	}
	return suggest.Fix(name, choices)
}

func fixForKey(e entry, t reflect.Type, known []string) string {
	if name, value, found := strings.Cut(e.name, ":"); found && isEmpty(e.value) {
		return fmt.Sprintf("put a space after the colon, as in %s: %s", name, strings.TrimSpace(value))
	}
	if _, err := strconv.Atoi(e.name); err == nil && isEmpty(e.value) {
		return "a comma ends a value here, so write numbers as 0.05 or 10000"
	}
	if path := pathTo(e.name, t); path != "" {
		return "it belongs at " + path
	}
	if _, near := suggest.Nearest(e.name, known); !near {
		if path := pathTo(e.name, reflect.TypeFor[Config]()); path != "" {
			return "it belongs at " + path
		}
	}
	return suggest.Fix(e.name, known)
}

func (d *decoder) decodeMap(node *yaml.Node, v reflect.Value, p problems) {
	if node.Kind != yaml.MappingNode {
		p.add("", "takes names and values, not %s: write it as {name: …}", kindOf(node))
		return
	}
	v.Set(reflect.MakeMap(v.Type()))
	for _, e := range d.entries(node, p) {
		value := reflect.New(v.Type().Elem()).Elem()
		d.decode(e.value, value, nil, p.in(e.name))
		v.SetMapIndex(reflect.ValueOf(norm.NFC.String(e.name)).Convert(v.Type().Key()), value)
	}
}

// decodeList takes a single value as a list of one.
func (d *decoder) decodeList(node *yaml.Node, v reflect.Value, choices []string, p problems) {
	items := node.Content
	switch node.Kind {
	case yaml.ScalarNode:
		items = []*yaml.Node{node}
	case yaml.MappingNode:
		p.add("", "takes a list: start each item with a dash, or put them in [ ]")
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	for i, item := range items {
		if p.full() {
			return
		}
		p.item(i).setLine(item.Line)
		v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
		d.decode(item, v.Index(i), choices, p.item(i))
	}
}

func (d *decoder) setScalar(text string, v reflect.Value) error {
	if strings.TrimSpace(text) == "" {
		return fmt.Errorf("is empty: give it a value, or remove it")
	}
	if u, ok := v.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return u.UnmarshalText([]byte(text))
	}
	switch {
	case v.Type() == reflect.TypeFor[Path]():
		if v.SetString(d.resolve(text)); d.readSecrets {
			d.origin.note(v.String())
		}
	case v.Kind() == reflect.String:
		v.SetString(norm.NFC.String(text)) // as in observations
	case v.Kind() == reflect.Bool:
		yes := slices.Contains([]string{"true", "yes", "on"}, strings.ToLower(text))
		if !yes && !slices.Contains([]string{"false", "no", "off"}, strings.ToLower(text)) {
			return fmt.Errorf("%.64q is neither true nor false", text)
		}
		v.SetBool(yes)
	default:
		return setNumber(text, v)
	}
	return nil
}

func setNumber(text string, v reflect.Value) error {
	x, err := strconv.ParseFloat(text, 64)
	if strings.Contains(text, ":") {
		return fmt.Errorf("%.64q is a ratio: write it as one number, such as a share of 0.5 for 1:1, or 0.667 for 2:1", text)
	}
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		return fmt.Errorf("%.64q is not a finite number: write it as 0.05 or 10000", text)
	}
	if v.CanFloat() {
		v.SetFloat(x)
		return nil
	}
	if x != math.Trunc(x) || x < 0 || x > 1e15 {
		return fmt.Errorf("%s is not a whole number from 0 to 1e15", text)
	}
	v.Set(reflect.ValueOf(int64(x)).Convert(v.Type()))
	return nil
}

func (d *decoder) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(d.folder, path)
}
