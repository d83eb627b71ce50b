package intake

import (
	"iter"

	"github.com/klauspost/compress/s2"

	"github.com/monitord/monitord/internal/base/codec"
	"github.com/monitord/monitord/internal/base/spill"
)

// runChunkBytes is about the size of each of a run's ledger entries.
const runChunkBytes = 64 << 10

// run is a list of rows in the ledger.
type run struct {
	number, chunks int64 // its number is 0 until it has a chunk
	tail           []byte
}

func (p *Population) addToRun(r *run, body []byte) {
	if r.tail = codec.AppendBytes(r.tail, body); len(r.tail) >= runChunkBytes {
		p.flushRun(r)
	}
}

func (p *Population) flushRun(r *run) {
	if len(r.tail) == 0 {
		return
	}
	if r.number == 0 {
		p.runs++
		r.number = p.runs
	}
	shelf{p, r.number}.Put(uint64(r.chunks), r.tail)
	r.chunks, r.tail = r.chunks+1, r.tail[:0]
}

func (p *Population) dropRun(r *run) {
	for chunk := range r.chunks {
		p.delete(p.partKey(tagRun, r.number, chunk))
	}
	*r = run{}
}

// runReader is at a row of a run, until it is done. The row is valid until the next.
type runReader struct {
	population *Population
	run        run
	chunk      int64
	content    []byte
	rest       codec.Decoder

	key  spill.Key
	body []byte
	done bool
}

func (p *Population) readRun(r run) *runReader {
	reader := &runReader{population: p, run: r}
	reader.next()
	return reader
}

func (r *runReader) next() {
	for p := r.population; len(r.rest.Rest) == 0; r.chunk++ {
		if r.done = r.chunk == r.run.chunks; r.done {
			return
		}
		r.content = shelf{p, r.run.number}.read(r.content, uint64(r.chunk))
		r.rest = codec.Decoder{Rest: r.content}
	}
	r.body = r.rest.Bytes()
	r.key = keyOf(r.body)
}

// rows is rows with their keys. Each is valid until the next.
type rows = iter.Seq2[spill.Key, []byte]

func (p *Population) rowsOf(r run) rows {
	return func(yield func(spill.Key, []byte) bool) {
		for reader := p.readRun(r); !reader.done && yield(reader.key, reader.body); reader.next() {
		}
	}
}

// sorted sorts in bounded memory.
func (p *Population) sorted(lists ...rows) rows {
	p.runs++
	sorter := spill.NewSorter(shelf{p, p.runs})
	for _, list := range lists {
		for key, body := range list {
			sorter.Add(key, body)
		}
	}
	return sorter.Sorted()
}

// shelf keeps the chunks of a run or a sorter in the ledger. They are compressed, since the ledger copies them as it merges.
type shelf struct {
	*Population
	number int64
}

func (s shelf) Put(n uint64, chunk []byte) {
	s.scratch.chunk = s2.Encode(s.scratch.chunk[:cap(s.scratch.chunk)], chunk)
	s.put(s.partKey(tagRun, s.number, int64(n)), s.scratch.chunk)
}

func (s shelf) Delete(n uint64) { s.delete(s.partKey(tagRun, s.number, int64(n))) }

func (s shelf) Get(n uint64) []byte {
	s.scratch.chunk = s.read(s.scratch.chunk, n)
	return s.scratch.chunk
}

// read returns nil if the ledger could not be read, which fails the commit.
func (s shelf) read(room []byte, n uint64) []byte {
	stored, _ := s.get(s.partKey(tagRun, s.number, int64(n)))
	chunk, _ := s2.Decode(room[:cap(room)], stored)
	return chunk
}
