package upload

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"io"
	"iter"
	"slices"

	"github.com/monitord/monitord/internal/base/tempfile"
)

// Row is a row of a file as it is sent.
type Row struct {
	Line int
	At   int64 // see Order.Add
	// Text is a JSON object, or what row.AppendUnreadable writes.
	Text []byte
	mix  uint64 // see Order.mix
}

const rowHeaderBytes = 28

func (r Row) appendTo(b []byte) []byte {
	b = binary.LittleEndian.AppendUint32(b, uint32(len(r.Text)))
	b = binary.LittleEndian.AppendUint64(b, uint64(r.Line))
	b = binary.LittleEndian.AppendUint64(b, uint64(r.At))
	return append(binary.LittleEndian.AppendUint64(b, r.mix), r.Text...)
}

func decodeRow(b []byte) Row {
	number := binary.LittleEndian.Uint64
	return Row{int(number(b[4:])), int64(number(b[12:])), b[rowHeaderBytes:], number(b[20:])}
}

// spool is a temporary file that is only added to. It keeps its first error.
type spool struct {
	file   *tempfile.File
	out    *bufio.Writer
	size   int64
	buffer []byte
	err    error
}

const spoolBuffer = 64 << 10

func newSpool() (*spool, error) {
	file, err := tempfile.New()
	return &spool{file: file, out: bufio.NewWriterSize(file, spoolBuffer)}, err
}

func (s *spool) write(b []byte) {
	_, err := s.out.Write(b)
	s.size, s.err = s.size+int64(len(b)), cmp.Or(s.err, err)
}

func (s *spool) add(r Row) {
	s.buffer = r.appendTo(s.buffer[:0])
	s.write(s.buffer)
}

// rows yields those between two offsets, each with the offset of its end. A row is valid until the next.
func (s *spool) rows(from, to int64) iter.Seq2[Row, int64] {
	return func(yield func(Row, int64) bool) {
		s.err = cmp.Or(s.err, s.out.Flush())
		in := bufio.NewReaderSize(io.NewSectionReader(s.file, from, to-from), spoolBuffer)
		for b := []byte(nil); from < to && s.err == nil; {
			var header []byte
			if header, s.err = in.Peek(rowHeaderBytes); s.err != nil {
				return
			}
			size := rowHeaderBytes + int(binary.LittleEndian.Uint32(header))
			b = slices.Grow(b[:0], size)[:size]
			from += int64(size)
			if _, s.err = io.ReadFull(in, b); s.err == nil && !yield(decodeRow(b), from) {
				return
			}
		}
	}
}

// shelf keeps the chunks of a sort at the end of a spool.
type shelf struct {
	*spool
	places map[uint64][2]int64 // offset and length
	chunk  []byte
}

func (s *shelf) Put(n uint64, chunk []byte) {
	s.places[n] = [2]int64{s.size, int64(len(chunk))}
	s.write(chunk)
}

func (s *shelf) Get(n uint64) []byte {
	offset, length := s.places[n][0], int(s.places[n][1])
	s.chunk = slices.Grow(s.chunk[:0], length)[:length]
	if s.err = cmp.Or(s.err, s.out.Flush()); s.err == nil {
		_, s.err = s.file.ReadAt(s.chunk, offset)
	}
	if s.err != nil {
		return nil
	}
	return s.chunk
}

func (s *shelf) Delete(n uint64) { delete(s.places, n) }
