package daemon

import (
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// troubles holds what is wrong with each part of this process, and logs each start and end once.
type troubles struct {
	log  *slog.Logger
	mu   sync.Mutex
	by   map[string]string
	ends map[string]*time.Timer
}

// report records a part's latest result, which is nil for success.
func (t *troubles) report(part string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch before, had := t.by[part]; {
	case err == nil && had:
		delete(t.by, part)
		t.log.Info("recovered", "part", part)
	case err != nil && err.Error() != before:
		t.by[part] = err.Error()
		t.log.Error("failing", "part", part, "error", err)
	}
}

// lossMemory is how long a loss that is over stays among the troubles. Its metric keeps the count.
const lossMemory = 15 * time.Minute

// reportLoss is for something that has happened, and has no recovery to report.
func (t *troubles) reportLoss(part string, err error) {
	t.report(part, err)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ends[part] == nil {
		t.ends[part] = time.AfterFunc(lossMemory, func() { t.forget(part) })
	}
	t.ends[part].Reset(lossMemory)
}

// forget is for a part that no longer runs here.
func (t *troubles) forget(part string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.by, part)
}

func (t *troubles) has(part string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.by[part] != ""
}

func (t *troubles) list() []string { return t.about("") }

// about lists the troubles of a part and of its own parts, or all for "".
func (t *troubles) about(whole string) (problems []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, part := range slices.Sorted(maps.Keys(t.by)) {
		if whole == "" || part == whole || strings.HasPrefix(part, whole+",") {
			problems = append(problems, part+": "+t.by[part])
		}
	}
	return problems
}
