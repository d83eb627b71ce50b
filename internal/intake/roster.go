package intake

import (
	"cmp"
	"encoding/binary"
	"maps"
	"math"
	"slices"

	"github.com/monitord/monitord/internal/base/codec"
)

// position is a place in the order of entry. Equal times are ordered by a hash of the unit, so that neither arrival
// nor the way in which a file was sorted has any part in it.
type position struct {
	time   int64
	tie    uint32
	serial int64 // in order of arrival, from 1
}

var (
	beforeAll = position{time: math.MinInt64}
	afterAll  = position{math.MaxInt64, math.MaxUint32, math.MaxInt64}
)

// endOf is after every entry of that time.
func endOf(time int64) position { return position{time, math.MaxUint32, math.MaxInt64} }

func (a position) compare(b position) int {
	switch {
	case a.time != b.time:
		return cmp.Compare(a.time, b.time)
	case a.tie != b.tie:
		return cmp.Compare(a.tie, b.tie)
	}
	return cmp.Compare(a.serial, b.serial)
}

func (a position) after(b position) bool { return a.compare(b) > 0 }

func later(a, b position) position {
	if a.after(b) {
		return a
	}
	return b
}

func (a position) append(b []byte) []byte {
	b = binary.LittleEndian.AppendUint64(b, uint64(a.time))
	return codec.AppendInt(binary.LittleEndian.AppendUint32(b, a.tie), a.serial)
}

func decodePosition(in *codec.Decoder) position {
	b := in.Take(12)
	if b == nil {
		return position{}
	}
	return position{int64(binary.LittleEndian.Uint64(b)), binary.LittleEndian.Uint32(b[8:]), in.Int64()}
}

// entry is a place in the roster, and the key, name and record of the unit that took it.
type entry struct {
	position
	body []byte
}

const (
	// pageBytes is the size at which the last page is full. Any page is split at twice that.
	pageBytes = 4 << 10
	// openPages is the most that are kept in memory between commits.
	openPages = 128
	// pagesPerDirectoryEntry is how many pages' first positions share one ledger entry.
	pagesPerDirectoryEntry = 64
	// mostAhead bounds the entries that are kept sorted in memory.
	mostAhead = 1024
)

// roster lists the units in order of entry. Each page of it is a ledger entry that has those from its first position
// up to the next page's, in any order. Nothing is ever taken out: a unit that moves takes a new place as well.
type roster struct {
	population *Population
	pages      int64    // how many there are
	last       position // the latest entry
	cursor     position // the entries up to here have been passed

	// The rest is not stored.
	directory []page           // by first position
	open      map[int64][]byte // pages that have changed since the last flush, apart from
	hot       int64            // the one that changed last, whose entries are
	hotPage   []byte           // here, if this is not nil
	// ahead has all the entries after the cursor and before aheadEnd, in order. Their bodies are in room.
	ahead    []entry
	aheadAll []entry
	aheadEnd position
	room     []byte
}

type page struct {
	first  position
	number int64
}

// find returns the index in the directory of the page for a position.
func (r *roster) find(at position) int {
	if int64(len(r.directory)) < r.pages {
		r.loadDirectory()
	}
	if last := len(r.directory) - 1; last < 0 || !r.directory[last].first.after(at) {
		return last
	}
	i, found := slices.BinarySearchFunc(r.directory, at, func(p page, at position) int { return p.first.compare(at) })
	if found {
		return i
	}
	return max(i-1, 0)
}

func (r *roster) loadDirectory() {
	p := r.population
	r.directory = r.directory[:0]
	for number := int64(0); number < r.pages; {
		stored, _ := p.get(p.numberedKey(tagDirectory, uint64(number/pagesPerDirectoryEntry)))
		in := codec.Decoder{Rest: stored}
		for end := min(number+pagesPerDirectoryEntry, r.pages); number < end; number++ {
			r.directory = append(r.directory, page{decodePosition(&in), number})
		}
	}
	slices.SortFunc(r.directory, func(a, b page) int { return a.first.compare(b.first) })
}

// addPage puts a page after the one with this index, and makes it the hot one.
func (r *roster) addPage(index int, first position) {
	p := r.population
	key := p.numberedKey(tagDirectory, uint64(r.pages/pagesPerDirectoryEntry))
	stored, _ := p.get(key)
	p.put(key, first.append(slices.Clone(stored)))
	r.directory = slices.Insert(r.directory, index+1, page{first, r.pages})
	r.cool()
	r.hot, r.hotPage = r.pages, r.blankPage()
	r.pages++
}

func (r *roster) read(number int64) []byte {
	if r.hotPage != nil && number == r.hot {
		return r.hotPage
	}
	if content, ok := r.open[number]; ok {
		return content
	}
	content, _ := r.population.get(r.population.numberedKey(tagRoster, uint64(number)))
	return content
}

// blankPage reuses the memory of a page that has been flushed.
func (r *roster) blankPage() (content []byte) {
	spare := &r.population.scratch.pages
	if last := len(*spare) - 1; last >= 0 {
		content, *spare = (*spare)[last], (*spare)[:last]
		return content
	}
	return make([]byte, 0, pageBytes+pageBytes/8)
}

func (r *roster) cool() {
	if r.hotPage == nil {
		return
	}
	if r.open == nil {
		r.open = map[int64][]byte{}
	}
	if r.open[r.hot], r.hotPage = r.hotPage, nil; len(r.open) > openPages {
		r.flush()
	}
}

func (r *roster) heat(number int64) {
	if r.hotPage != nil && number == r.hot {
		return
	}
	r.cool()
	content, ok := r.open[number]
	if !ok {
		content = append(r.blankPage(), r.read(number)...)
	}
	r.hot, r.hotPage = number, content
}

// flush gives the ledger the pages that have changed.
func (r *roster) flush() {
	if r.cool(); len(r.open) == 0 {
		return
	}
	for _, number := range slices.Sorted(maps.Keys(r.open)) {
		r.population.put(r.population.numberedKey(tagRoster, uint64(number)), r.open[number])
		if spare := &r.population.scratch.pages; len(*spare) <= openPages {
			*spare = append(*spare, r.open[number][:0])
		}
	}
	clear(r.open)
}

func (e entry) append(b []byte) []byte { return codec.AppendBytes(e.position.append(b), e.body) }

func (r *roster) insert(e entry) {
	i := r.find(e.position)
	if i < 0 {
		r.addPage(i, beforeAll)
		i = 0
	}
	if r.heat(r.directory[i].number); e.after(r.last) {
		if r.last = e.position; len(r.hotPage) >= pageBytes {
			r.addPage(i, e.position)
		}
	}
	if r.hotPage = e.append(r.hotPage); len(r.hotPage) >= 2*pageBytes {
		r.split(r.find(e.position))
	}
	if e.after(r.cursor) && r.aheadEnd.after(e.position) {
		r.insertAhead(e)
	}
}

func (r *roster) split(index int) {
	entries := sortedEntries(nil, r.hotPage, beforeAll)
	if len(entries) < 2 {
		return
	}
	r.hotPage = r.blankPage()
	for i, e := range entries {
		if i == len(entries)/2 {
			r.addPage(index, e.position)
		}
		r.hotPage = e.append(r.hotPage)
	}
}

func sortedEntries(entries []entry, content []byte, after position) []entry {
	for in := (codec.Decoder{Rest: content}); len(in.Rest) > 0; {
		if e := (entry{decodePosition(&in), in.Bytes()}); e.after(after) {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return a.compare(b.position) })
	return entries
}

func (r *roster) insertAhead(e entry) {
	if len(r.ahead) == 0 {
		r.ahead, r.room = r.aheadAll[:0], r.room[:0]
	} else if len(r.ahead) >= mostAhead || len(r.room) > 16*pageBytes {
		r.seek(r.cursor)
		return
	}
	r.room = append(r.room, e.body...)
	e.body = r.room[len(r.room)-len(e.body):]
	i := len(r.ahead)
	if i > 0 && r.ahead[i-1].after(e.position) {
		i, _ = slices.BinarySearchFunc(r.ahead, e, func(a, b entry) int { return a.compare(b.position) })
	}
	if r.ahead = slices.Insert(r.ahead, i, e); cap(r.ahead) > cap(r.aheadAll) {
		r.aheadAll = r.ahead
	}
}

// appendPassed inserts the last entry, and passes it. The cursor must be at the one before.
func (r *roster) appendPassed(e entry) {
	r.cursor = e.position
	r.insert(e)
	r.ahead, r.aheadEnd = nil, afterAll
}

// seek puts the cursor anywhere.
func (r *roster) seek(to position) { r.cursor, r.ahead, r.aheadEnd = to, nil, beforeAll }

// peek returns the entry after the cursor, or nil. It is valid until the roster next changes or is peeked at.
func (r *roster) peek() *entry {
	for len(r.ahead) == 0 {
		if r.aheadEnd == afterAll || r.pages == 0 {
			return nil
		}
		i := r.find(later(r.cursor, r.aheadEnd))
		r.room = append(r.room[:0], r.read(r.directory[i].number)...)
		r.ahead = sortedEntries(r.aheadAll[:0], r.room, r.cursor)
		if r.aheadAll, r.aheadEnd = r.ahead, afterAll; i+1 < len(r.directory) {
			r.aheadEnd = r.directory[i+1].first
		}
	}
	return &r.ahead[0]
}

// pass moves the cursor over the entry that peek returned.
func (r *roster) pass() { r.cursor, r.ahead = r.ahead[0].position, r.ahead[1:] }
