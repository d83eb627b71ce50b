package table

import (
	"errors"
	"io"

	"github.com/monitord/monitord/stream/row"
)

// sampleBytes is how much of a table is looked at to find its separator, header and ways of writing numbers and dates.
const sampleBytes = 256 << 10

// window is the unread part of a file that is in memory.
type window struct {
	file   io.Reader
	buffer []byte
	data   []byte
	ended  bool
	err    error
}

func newWindow(file io.Reader) *window {
	return &window{file: file, buffer: make([]byte, 2*row.MaxBytes)}
}

func (w *window) full() bool { return len(w.data) == len(w.buffer) }

// fill reads more, and reports false if the file has ended or the window is full. It moves data.
func (w *window) fill() bool {
	if w.ended || w.full() {
		return false
	}
	if cap(w.data) != len(w.buffer) {
		w.data = w.buffer[:copy(w.buffer, w.data)]
	}
	n, err := io.ReadAtLeast(w.file, w.buffer[len(w.data):], 1)
	w.data = w.buffer[:len(w.data)+n]
	if err != nil {
		w.ended = true
		if !errors.Is(err, io.EOF) {
			w.data, w.err = nil, err // a row cut short by the error must not pass for a whole one
		}
	}
	return err == nil
}

// peek returns a reader of what the window holds and can still take in. It uses none of it up.
func (w *window) peek() io.Reader { return &peeker{window: w} }

type peeker struct {
	*window
	at int
}

func (p *peeker) Read(into []byte) (int, error) {
	if p.at >= len(p.data) && !p.fill() {
		return 0, io.EOF
	}
	n := copy(into, p.data[p.at:])
	p.at += n
	return n, nil
}

// Read hands the rest of the file to another reader.
func (w *window) Read(p []byte) (int, error) {
	if len(w.data) == 0 && !w.fill() {
		if w.err != nil {
			return 0, w.err
		}
		return 0, io.EOF
	}
	n := copy(p, w.data)
	w.data = w.data[n:]
	return n, nil
}
