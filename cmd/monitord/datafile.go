package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/stream/table"
)

// fileFlags are for a command that reads a data file. They settle what the file leaves ambiguous.
type fileFlags struct {
	Encoding   string `group:"Reading the file" placeholder:"NAME" help:"Such as windows-1252. Default: UTF-8, or UTF-16 with a byte-order mark."`
	HeaderLine int    `group:"Reading the file" placeholder:"N" help:"The line with the names of the columns."`
	Decimal    string `group:"Reading the file" enum:"auto,point,comma" default:"auto" placeholder:"point|comma" help:"The decimal mark."`
	Dates      string `group:"Reading the file" enum:"auto,day-first,month-first,unix" default:"auto" placeholder:"ORDER" help:"day-first or month-first, for a date such as 01/02/2024; unix, for a time such as 45292."`
}

// dataFile is an open CSV, TSV or JSON file.
type dataFile struct {
	table.Reader
	io.Closer
	name string // for messages
}

// open opens a file, or standard input for "-". Reading it shows progress, and stops when ctx ends.
func (f fileFlags) open(ctx context.Context, c *console, path string) (*dataFile, error) {
	d := &dataFile{Closer: io.NopCloser(c.in), name: "standard input"}
	in := &watchedReader{ctx: ctx, console: c, in: c.in}
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		d.Closer, d.name, in.in = file, path, file
		if info, err := file.Stat(); err == nil {
			in.size = info.Size()
		}
	}
	var err error
	d.Reader, err = table.Open(in, table.Options{
		Encoding: f.Encoding, HeaderLine: f.HeaderLine,
		Decimal: map[string]table.Decimal{"point": table.Point, "comma": table.Comma}[f.Decimal],
		Dates:   map[string]table.DateOrder{"day-first": table.DayFirst, "month-first": table.MonthFirst, "unix": table.Unix}[f.Dates],
	})
	if err != nil {
		d.Close()
		return nil, fmt.Errorf("%s: %w", d.name, err)
	}
	return d, nil
}

type watchedReader struct {
	ctx        context.Context
	console    *console
	in         io.Reader
	read, size int64
}

func (r *watchedReader) Read(p []byte) (int, error) {
	if r.read < r.size {
		r.console.progressf("read %d%% of %s MB", 100*r.read/r.size, plain.Count(r.size/1e6))
	} else if r.read > 0 {
		r.console.progressf("read %s MB", plain.Count(r.read/1e6))
	}
	n, err := r.readUnlessStopped(p)
	r.read += int64(n)
	return n, err
}

// readUnlessStopped gives up on a silent pipe or terminal when ctx ends. Its caller then never looks at p again.
func (r *watchedReader) readUnlessStopped(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	var n int
	done := make(chan error, 1)
	go func() {
		var err error
		n, err = r.in.Read(p)
		done <- err
	}()
	select {
	case err := <-done:
		return n, err
	case <-r.ctx.Done():
		return 0, r.ctx.Err()
	}
}
