package engine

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

func (m *monitor) marksKey(window int64) []byte {
	return m.numberedKey(tagChanged, uint64(window/marksPerEntry))
}

func (m *monitor) loadMarks(window int64, into *changeMarks) {
	*into = changeMarks{end: window - window%marksPerEntry + marksPerEntry}
	stored, _ := m.get(m.marksKey(window))
	copy(into.bits[:], stored)
}

func (m *monitor) markChangedWindow(window int64) {
	marks := &m.engine.scratch.marks
	m.loadMarks(window, marks)
	if at, bit := marks.bit(window); *at&bit == 0 {
		*at |= bit
		m.put(m.marksKey(window), marks.bits[:])
		if m.windows.closing.end == marks.end {
			m.windows.closing = *marks
		}
	}
}

// takeChangeMark is for each window in turn, as it closes.
func (m *monitor) takeChangeMark(window int64) bool {
	marks := &m.windows.closing
	if window >= marks.end {
		m.loadMarks(window, marks)
	}
	if window+1 == marks.end && marks.bits != [len(marks.bits)]byte{} {
		m.delete(m.marksKey(window))
	}
	at, bit := marks.bit(window)
	return *at&bit != 0
}
