package upload

import (
	"fmt"
	"slices"
)

// piece is the rows that one file added. It is sent under that file's id, so that a monitor which has had them
// skips them, and one that was started later counts them.
type piece struct {
	Sent
	from, to int64 // rows of the file at hand, and in the end offsets in its spool
}

// OverlapError says that a file has some of an earlier one's rows, and that they can't be told from the new ones.
type OverlapError struct{ Earlier, Monitor string }

func (e *OverlapError) Error() string {
	return fmt.Sprintf("it has some of the rows of %q, which came earlier, and monitor %q would count them twice. "+
		"Send only the new rows, or give the monitor fields.id or rows: table. "+
		"If every row is new, pass --confirm", e.Earlier, e.Monitor)
}

// divide finds the longest earlier file that this one starts or ends with, and cuts it as that one was cut.
func (f *File) divide() error {
	whole := piece{Sent: f.Sent, to: f.spool.size}
	f.pieces = []piece{whole}
	earlier, needs := f.options.Earlier, f.options.Needs
	if len(earlier) == 0 || needs.Whole && needs.Unguarded == "" {
		return nil
	}
	hashes, overlap := f.scan()
	best, atTop, sameAgain := Sent{}, false, false
	for i, s := range earlier {
		added, sameName := f.Sent.Rows-s.Rows, s.Name == f.Sent.Name
		starts := added >= 0 && hashes[s.Rows] == s.Hash
		ends := added >= 0 && stretch(hashes[added], f.Sent.Hash, s.Rows) == s.Hash
		known := (starts || ends) && (s.Varied || sameName && (added == 0 || starts && f.appendsTo(i)))
		switch {
		case !starts && !ends, needs.Whole:
		case !sameName && added == 0 && f.options.Renamed:
			sameAgain = true
		case known && (s.Rows > best.Rows || s.Rows == best.Rows && sameName):
			best, atTop = s, !starts
		}
	}
	switch {
	case sameAgain && best.Rows < f.Sent.Rows:
		return nil
	case best.Rows > 0:
		f.Repeated, f.RepeatOf = best.Rows, best.Name
		f.Sent.Base, f.Sent.Added, f.Sent.AtTop = best.ID, f.Sent.Rows-best.Rows, atTop
		if f.Sent.Added == 0 {
			f.Sent = best
		}
		f.cut()
	case overlap != "" && needs.Unguarded != "" && !f.options.Confirm:
		return &OverlapError{overlap, needs.Unguarded}
	}
	return nil
}

// appendsTo reports whether a file that starts as an earlier one did, which chance could explain, is taken to be that
// one grown: only if that was the latest under a name of its own.
func (f *File) appendsTo(earlier int) bool {
	name := f.Sent.Name
	return name != "" && name != "-" && !f.options.Confirm &&
		!slices.ContainsFunc(f.options.Earlier[earlier+1:], func(s Sent) bool { return s.Name == name })
}

// scan returns the running hash after as many rows as an earlier file had, and before as many from the end.
// It also names a file whose first or last rows are anywhere in this one.
func (f *File) scan() (hashes map[int64]uint64, overlap string) {
	hashes, ends := map[int64]uint64{}, map[uint64]string{}
	for _, s := range f.options.Earlier {
		hashes[s.Rows], hashes[f.Sent.Rows-s.Rows] = 0, 0
		if !s.At.Before(f.options.Needs.UnguardedSince) {
			ends[s.Head], ends[s.Tail] = s.Name, s.Name
		}
	}
	delete(ends, 0)
	var seen summary
	for r := range f.spool.rows(0, f.spool.size) {
		seen.add(r.Text)
		if _, wanted := hashes[seen.rows]; wanted {
			hashes[seen.rows] = seen.hash
		}
		if name, found := ends[seen.latest()]; found {
			overlap = name
		}
	}
	return hashes, overlap
}

// cut follows the file back through those that it grew from. Rows of one that is forgotten are not sent again.
func (f *File) cut() {
	f.pieces = nil
	offsets := map[int64]int64{}
	from, to := int64(0), f.Sent.Rows
	for s, known := f.Sent, true; known && from < to; s, known = f.options.Earlier.find(s.Base) {
		p := piece{s, from, to}
		switch {
		case s.Base == "" || s.Added <= 0 || s.Added > to-from:
			from = to
		case s.AtTop:
			p.to, from = from+s.Added, from+s.Added
		default:
			p.from, to = to-s.Added, to-s.Added
		}
		f.pieces, offsets[p.from], offsets[p.to] = append(f.pieces, p), 0, 0
	}
	slices.Reverse(f.pieces)
	rows := int64(0)
	for _, end := range f.spool.rows(0, f.spool.size) {
		rows++
		if _, wanted := offsets[rows]; wanted {
			offsets[rows] = end
		}
	}
	for i, p := range f.pieces {
		f.pieces[i].from, f.pieces[i].to = offsets[p.from], offsets[p.to]
	}
}
