package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/monitord/monitord/internal/model"
)

// Problem is one mistake in a config.
type Problem struct {
	Line int
	Path string // such as monitors[0].model.sd
	Text string // what is wrong, and the likely fix
}

// Error lists the mistakes in a config.
type Error struct {
	File     string
	Problems []Problem
}

func (e *Error) Error() string {
	lines := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		var place []string
		if e.File != "" {
			place = append(place, e.File)
		}
		if p.Line > 0 {
			place = append(place, fmt.Sprintf("line %d", p.Line))
		}
		if p.Path != "" {
			place = append(place, p.Path)
		}
		lines[i] = strings.Join(append(place, p.Text), ": ")
	}
	return strings.Join(lines, "\n")
}

// maxProblems is as many as anyone mends at once.
const maxProblems = 20

// problems collects mistakes below one path of a config.
type problems struct {
	path string
	*findings
}

type findings struct {
	list  []Problem
	lines map[string]int // of each path in the file
}

func newProblems() problems { return problems{findings: &findings{lines: map[string]int{}}} }

// in returns the collector for a key, or a dotted path, below this one.
func (p problems) in(key string) problems {
	if p.path != "" && key != "" {
		key = "." + key
	}
	return problems{p.path + key, p.findings}
}

// item returns the collector for an element of the list at this path.
func (p problems) item(i int) problems {
	return problems{fmt.Sprintf("%s[%d]", p.path, i), p.findings}
}

// add reports a mistake in a key, or with "" in this path itself. The text should name the likely fix.
func (p problems) add(key, format string, args ...any) {
	if p.full() {
		return
	}
	at := p.in(key)
	problem := Problem{at.line(), at.path, fmt.Sprintf(format, args...)}
	// Every metric that inherits a mistake finds it again.
	repeated := strings.Contains(at.path, "metrics[") && slices.ContainsFunc(p.list, func(known Problem) bool {
		return known.Line == problem.Line && known.Text == problem.Text
	})
	if !repeated {
		p.list = append(p.list, problem)
	}
}

func (p problems) full() bool { return len(p.list) >= maxProblems }

func (p problems) setLine(line int) { p.lines[p.path] = line }

// given reports whether the file has the key, which tells a written 0 from a default.
func (p problems) given(key string) bool { return p.lines[p.in(key).path] > 0 }

// line returns the line of the path or, if the file leaves that out, of its nearest parent.
func (p problems) line() int {
	path := p.path
	for p.lines[path] == 0 && path != "" {
		path = path[:max(0, strings.LastIndexAny(path, ".["))]
	}
	return p.lines[path]
}

func (p problems) err(file string) error {
	if len(p.list) == 0 {
		return nil
	}
	slices.SortStableFunc(p.list, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return &Error{file, p.list}
}

// share refuses a written number that is not strictly between 0 and 1.
func (p problems) share(key string, x float64, example string) {
	if p.given(key) && (x <= 0 || x >= 1) {
		p.add(key, "is %v, but must lie between 0 and 1, as in %s", x, example)
	}
}

// positive refuses a written number that is not above 0.
func (p problems) positive(key string, x float64) {
	if p.given(key) && x <= 0 {
		p.add(key, "must be above 0: raise it, or remove it")
	}
}

// only refuses written keys that would have no effect, since whoever wrote them expects one.
func (p problems) only(applies bool, condition string, keys ...string) {
	for _, key := range keys {
		if !applies && p.given(key) {
			p.add(key, "applies only %s: remove it, or change that", condition)
		}
	}
}

// distinct refuses a list of labels in which one is blank or repeated.
func (p problems) distinct(key string, labels []string) { model.Refuse(p.add).Distinct(key, labels) }
