package replay

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"sync/atomic"

	"github.com/monitord/monitord/internal/base/tempfile"
	"github.com/monitord/monitord/internal/upload"
	"github.com/monitord/monitord/stream/table"
)

// Input is a file to replay.
type Input struct {
	Name string
	// Source may be empty, for all those that have no file of their own.
	Source string
	// Content is read in place if it is a table.Stored. Anything else is copied to a temporary file as it is read.
	Content io.Reader
}

// input is a file that can be read more than once.
type input struct {
	Input
	sources []string
	needs   upload.Needs
	pipe    *pipe        // nil for a stored file
	opened  table.Reader // in place of the Content
}

// open starts at the top. A pipe calls waiting before it may have to wait.
func (in *input) open(options table.Options, waiting func()) (table.Reader, error) {
	if in.opened != nil {
		return in.opened, nil
	}
	options.Wanted = in.needs.Fields()
	if in.pipe != nil {
		in.pipe.waiting = waiting
	}
	return table.Open(in.fromTop(), options)
}

func (in *input) fromTop() io.Reader {
	if stored, ok := in.Content.(table.Stored); ok {
		return io.NewSectionReader(stored, 0, stored.Size())
	}
	if in.pipe.size == 0 {
		return in.pipe
	}
	return io.MultiReader(io.NewSectionReader(in.pipe.copy, 0, in.pipe.size), in.pipe)
}

func (in *input) canRewind() bool {
	return in.opened == nil && (in.pipe == nil || !in.pipe.once.Load())
}

// sha256 is for a file that has been read to its end.
func (in *input) sha256() (string, error) {
	if in.pipe != nil {
		return hex.EncodeToString(in.pipe.hash.Sum(nil)), nil
	}
	sum := sha256.New()
	_, err := io.CopyBuffer(sum, in.fromTop(), make([]byte, 1<<20))
	return hex.EncodeToString(sum.Sum(nil)), err
}

// maxCopyBytes is how much of a pipe is kept in case it must be read again.
const maxCopyBytes = 4 << 30

// pipe keeps a copy of what is read from it, for as long as it can.
type pipe struct {
	in      io.Reader
	waiting func()
	hash    hash.Hash // nil if it isn't wanted
	ended   bool
	copy    *tempfile.File
	size    int64
	once    atomic.Bool // the copy is given up
}

func (p *pipe) Read(b []byte) (int, error) {
	if p.ended {
		return 0, io.EOF // a terminal would ask for more
	}
	p.waiting()
	n, err := p.in.Read(b)
	if p.ended = errors.Is(err, io.EOF); p.hash != nil {
		p.hash.Write(b[:n])
	}
	if !p.once.Load() && (p.keep(b[:n]) != nil || p.size > maxCopyBytes) {
		p.once.Store(true)
	}
	return n, err
}

func (p *pipe) keep(b []byte) (err error) {
	if p.copy == nil {
		if p.copy, err = tempfile.New(); err != nil {
			return err
		}
	}
	n, err := p.copy.Write(b)
	p.size += int64(n)
	return err
}

func (p *pipe) close() {
	if p != nil && p.copy != nil {
		p.copy.Close()
	}
}
