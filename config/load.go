package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Limits on a config.
const (
	MaxBytes    = 4 << 20 // also once its aliases are expanded
	MaxMonitors = 10_000
	maxValues   = 1_000_000
	maxDepth    = 32
)

// Load reads and checks a config file, and fills in its defaults. Mistakes are reported in an *Error.
func Load(path string) (*Config, error) {
	content, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, content)
}

// Parse is Load for a file that has been read.
func Parse(path string, content []byte) (*Config, error) {
	var c Config
	d := decoder{folder: filepath.Dir(path), readSecrets: true, origin: origin{path: path, content: content}}
	if err := d.parse(path, content, &c, c.check); err != nil {
		return nil, err
	}
	c.origin = d.origin
	return &c, nil
}

// LoadMonitors is Load for work that needs no daemon, and so none of the daemon's secrets.
func LoadMonitors(path string) ([]Monitor, error) {
	c, err := LoadDesigns(path)
	if err != nil {
		return nil, err
	}
	return c.Monitors, nil
}

// LoadDesigns is LoadMonitors for a caller that needs the studies too. Only they and the monitors are checked.
func LoadDesigns(path string) (*Config, error) {
	content, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return parseDesigns(path, content)
}

func parseDesigns(path string, content []byte) (*Config, error) {
	var c Config
	err := new(decoder).parse(path, content, &c, func(p problems) {
		if len(c.Monitors)+len(c.Studies) == 0 {
			p.add("monitors", "there are none: add one with a name and a model")
		}
		c.checkMonitors(p)
	})
	return &c, err
}

// ParseMonitor reads and checks one monitor, in YAML or JSON, and fills in its defaults.
func ParseMonitor(content []byte) (*Monitor, error) {
	var m Monitor
	if err := new(decoder).parse("", content, &m, func(p problems) { m.check(p) }); err != nil {
		return nil, err
	}
	return &m, nil
}

// readFile reads enough of a file to tell that it is too large.
func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxBytes+1))
}

// parse decodes content into the struct that target points to, and checks its meaning if its form is right.
func (d *decoder) parse(path string, content []byte, target any, check func(problems)) error {
	p := newProblems()
	if root := parseYAML(content, p); root != nil && !(&allowance{maxValues, MaxBytes}).covers(root, 0) {
		p.add("", "with its aliases spelt out, the config is larger than %d MiB or %d values, or nested too deep: repeat less", MaxBytes>>20, maxValues)
	} else if root != nil {
		p.setLine(root.Line)
		d.decode(root, reflect.ValueOf(target).Elem(), nil, p)
	}
	if len(p.list) == 0 {
		check(p)
	}
	return p.err(path)
}

// allowance is what a config may still hold, so that aliases can't make a small file a large one.
type allowance struct{ values, bytes int }

func (a *allowance) covers(node *yaml.Node, depth int) bool {
	node = unalias(node)
	a.values, a.bytes = a.values-1, a.bytes-len(node.Value)
	return a.values >= 0 && a.bytes >= 0 && depth <= maxDepth &&
		!slices.ContainsFunc(node.Content, func(inner *yaml.Node) bool { return !a.covers(inner, depth+1) })
}

func parseYAML(content []byte, p problems) *yaml.Node {
	if len(content) > MaxBytes {
		p.add("", "the config is larger than %d MiB", MaxBytes>>20)
		return nil
	}
	documents := yaml.NewDecoder(bytes.NewReader(content))
	var first, second yaml.Node
	err := documents.Decode(&first)
	if errors.Is(err, io.EOF) {
		p.add("", "the config is empty: start it with monitors, each with a name and a model")
		return nil
	}
	if err == nil {
		err = documents.Decode(&second)
	}
	if errors.Is(err, io.EOF) || err == nil && isEmpty(second.Content[0]) {
		return first.Content[0]
	}
	if err == nil {
		p.setLine(second.Line)
		p.add("", "a second YAML document starts here: remove the --- and put all monitors in one list")
	} else if syntax, ok := errors.AsType[*yaml.LoadError](err); ok {
		p.setLine(syntax.Mark.Line)
		p.add("", "not valid YAML: %s", explainSyntax(syntax, content))
	} else {
		p.add("", "not valid YAML: %v", err)
	}
	return nil
}

var unquotedComparison = regexp.MustCompile(`[:\[,]\s*>=?\s*-?\d`)

func explainSyntax(err *yaml.LoadError, content []byte) string {
	text := err.Message
	if err.ContextMsg != "" && err.ContextMark.Line != err.Mark.Line {
		text += fmt.Sprintf(" %s that starts on line %d", err.ContextMsg, err.ContextMark.Line)
	}
	var line string
	if lines := strings.Split(string(content), "\n"); err.Mark.Line > 0 && err.Mark.Line <= len(lines) {
		line = lines[err.Mark.Line-1]
	}
	switch {
	case err.Stage == yaml.ReaderStage:
		return text + ": save the file as UTF-8"
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		return "a tab indents this line: use spaces"
	case unquotedComparison.MatchString(line):
		return `a comparison needs quotes, as in {age: ">30"}`
	case strings.HasPrefix(line, "```"):
		return "this is a Markdown fence: remove it"
	}
	if before, _, found := strings.Cut(string(content), "\u00a0"); found {
		return fmt.Sprintf("%s: line %d has a non-breaking space; type it again as a plain space", text, 1+strings.Count(before, "\n"))
	}
	return text + ": check the indentation, brackets and quotes"
}
