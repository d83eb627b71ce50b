package intake

// marksPerEntry is how many consecutive windows share one ledger entry.
const marksPerEntry = 512

// changeMarks has a bit for each window of an entry, set if its outcome is no longer the one that it opened with.
type changeMarks struct {
	end  int64 // the number of the first window after them; 0 until loaded
	bits [marksPerEntry / 8]byte
}

func (c *changeMarks) bit(window int64) (*byte, byte) {
	return &c.bits[window%marksPerEntry/8], 1 << (window % 8)
}

func (p *Population) marksKey(window int64) []byte {
	return p.numberedKey(tagChanged, uint64(window/marksPerEntry))
}

func (p *Population) loadMarks(window int64, into *changeMarks) {
	*into = changeMarks{end: window - window%marksPerEntry + marksPerEntry}
	stored, _ := p.get(p.marksKey(window))
	copy(into.bits[:], stored)
}

func (p *Population) markChangedWindow(window int64) {
	marks := &p.scratch.marks
	p.loadMarks(window, marks)
	if at, bit := marks.bit(window); *at&bit == 0 {
		*at |= bit
		p.put(p.marksKey(window), marks.bits[:])
		if p.windows.closing.end == marks.end {
			p.windows.closing = *marks
		}
	}
}

// takeChangeMark is for each window in turn, as it closes.
func (p *Population) takeChangeMark(window int64) bool {
	marks := &p.windows.closing
	if window >= marks.end {
		p.loadMarks(window, marks)
	}
	if window+1 == marks.end && marks.bits != [len(marks.bits)]byte{} {
		p.delete(p.marksKey(window))
	}
	at, bit := marks.bit(window)
	return *at&bit != 0
}
