package intake

// marksPerEntry is how many consecutive serial numbers share one ledger entry.
const marksPerEntry = 512

// changeMarks has a bit for each serial number of the roster, set if the copy of the record there is out of date.
// So counting a unit reads from disk only if something has happened to it since its entry.
type changeMarks struct {
	end  int64 // the first serial number after them; 0 until loaded
	bits [marksPerEntry / 8]byte
}

func (c *changeMarks) bit(serial int64) (*byte, byte) {
	return &c.bits[serial%marksPerEntry/8], 1 << (serial % 8)
}

func (c *changeMarks) holds(serial int64) bool {
	return serial < c.end && serial >= c.end-marksPerEntry
}

func (p *Population) marksKey(serial int64) []byte {
	return p.numberedKey(tagChanged, uint64(serial/marksPerEntry))
}

func (p *Population) loadMarks(serial int64, into *changeMarks) {
	*into = changeMarks{end: serial - serial%marksPerEntry + marksPerEntry}
	stored, _ := p.get(p.marksKey(serial))
	copy(into.bits[:], stored)
}

func (p *Population) markChanged(serial int64) {
	marks := &p.scratch.marks
	p.loadMarks(serial, marks)
	if at, bit := marks.bit(serial); *at&bit == 0 {
		*at |= bit
		p.put(p.marksKey(serial), marks.bits[:])
		if cached := p.cachedMarks(serial); cached.holds(serial) {
			*cached = *marks
		}
	}
}

// cachedMarks has room for a few entries, since the order of entry is only roughly that of arrival.
func (p *Population) cachedMarks(serial int64) *changeMarks {
	if p.marks == nil {
		p.marks = make([]changeMarks, 8)
	}
	return &p.marks[serial/marksPerEntry%int64(len(p.marks))]
}

func (p *Population) hasChanged(serial int64) bool {
	marks := p.cachedMarks(serial)
	if !marks.holds(serial) {
		p.loadMarks(serial, marks)
	}
	at, bit := marks.bit(serial)
	return *at&bit != 0
}
