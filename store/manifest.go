package store

import (
	"maps"

	"github.com/go-json-experiment/json"
	bolt "go.etcd.io/bbolt"
)

// The durable form of a ledger is a manifest, which names its runs, and a log of the writes that no run holds yet.
type manifest struct {
	Spaces    map[uint32]uint32 `json:"spaces"`
	LastSpace uint32            `json:"last_space"`
	Runs      []runInfo         `json:"runs"`
}

func readManifest(tx *bolt.Tx, h head) (m manifest, err error) {
	if bounds := h.bounds(manifestQueue); bounds.Len() > 0 {
		err = readJSON(tx, manifestQueue, bounds.First, &m)
	}
	return m, err
}

// loadLedger returns a ledger to close even with an error.
func loadLedger(tx *bolt.Tx, h head, folder runFolder) (*Ledger, error) {
	l := newLedger(folder)
	m, err := readManifest(tx, h)
	if err != nil {
		return l, err
	}
	maps.Copy(l.spaces, m.Spaces)
	l.lastSpace = m.LastSpace
	if l.runs, err = openRuns(folder.dir, m.Runs); err != nil {
		return l, err
	}
	for _, r := range l.runs {
		if err := r.loadIndex(); err != nil {
			return l, err
		}
	}
	log := h.bounds(logQueue)
	for ordinal := log.First; ordinal < log.Next; ordinal++ {
		records, err := appendEntry(nil, tx, logQueue, ordinal)
		if err != nil {
			return l, err
		}
		for len(records) > 0 {
			var r record
			size := r.decode(records)
			if size == 0 {
				return l, damaged("entry %d of %s is malformed", ordinal, logQueue)
			}
			l.active.put(&r)
			records = records[size:]
			l.active.logged = len(l.active.records)
		}
	}
	l.active.firstLog, l.nextLog = log.First, log.Next
	return l, nil
}

// ledgerChanges is the ledger's part of one commit.
type ledgerChanges struct {
	serial   uint64
	err      error
	log      [][]byte
	firstLog uint64    // earlier log entries are in runs now
	manifest *manifest // nil if unchanged
	retired  []string  // files to remove once the commit is durable
}

// seal takes what has changed since it was last called.
func (l *Ledger) seal() *ledgerChanges {
	for len(l.finished) > 0 {
		l.adopt(<-l.finished)
	}
	l.sealed++
	changes := &ledgerChanges{serial: l.sealed, err: l.err, retired: l.retired}
	l.retired = nil
	for _, m := range []*memtable{l.flushing, l.active} {
		if m == nil {
			continue
		}
		if m.firstLog == 0 {
			m.firstLog = l.nextLog
		}
		if changes.firstLog == 0 {
			changes.firstLog = m.firstLog
		}
		if log := m.takeLog(); len(log) > 0 {
			changes.log = append(changes.log, log)
			l.nextLog++
		}
	}
	if l.manifestChanged {
		l.manifestChanged = false
		changes.manifest = &manifest{Spaces: maps.Clone(l.spaces), LastSpace: l.lastSpace}
		for _, r := range l.runs {
			r.committed = true
			changes.manifest.Runs = append(changes.manifest.Runs, r.runInfo)
		}
		l.mergeIfDue() // a space may have been dropped
	}
	return changes
}

func (c *ledgerChanges) write(tx *bolt.Tx, h *head) error {
	if c.err != nil {
		return c.err
	}
	if c.manifest != nil {
		data, err := json.Marshal(c.manifest)
		if err != nil {
			return err
		}
		if err := h.replace(tx, manifestQueue, data); err != nil {
			return err
		}
	}
	if err := h.trim(tx, logQueue, c.firstLog); err != nil {
		return err
	}
	return h.push(tx, logQueue, c.log...)
}
