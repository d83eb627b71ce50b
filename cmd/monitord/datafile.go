package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/stream/table"
)

// fileFlags are for a command that reads a data file. They settle what the file leaves ambiguous.
type fileFlags struct {
	Encoding   string `group:"Reading the file" placeholder:"NAME" help:"Such as windows-1252. Default: UTF-8, or UTF-16 with a byte-order mark."`
	Sheet      string `group:"Reading the file" placeholder:"NAME" help:"The sheet of a workbook, or the member of a JSON object, that holds the rows."`
	HeaderLine int    `group:"Reading the file" placeholder:"N" help:"The line with the names of the columns."`
	Decimal    string `group:"Reading the file" enum:"auto,point,comma" default:"auto" placeholder:"point|comma" help:"The decimal mark."`
	Dates      string `group:"Reading the file" enum:"auto,day-first,month-first,unix" default:"auto" placeholder:"ORDER" help:"day-first or month-first, for a date such as 01/02/2024; unix, for a time such as 45292."`
}

func (f fileFlags) options(wanted []string) table.Options {
	return table.Options{
		Encoding: f.Encoding, HeaderLine: f.HeaderLine, Sheet: f.Sheet, Wanted: wanted,
		Decimal: map[string]table.Decimal{"point": table.Point, "comma": table.Comma}[f.Decimal],
		Dates:   map[string]table.DateOrder{"day-first": table.DayFirst, "month-first": table.MonthFirst, "unix": table.Unix}[f.Dates],
	}
}

// dataFile is a file that is open as a table.
type dataFile struct {
	table.Reader
	content io.Closer
	name    string // for messages
}

func (d *dataFile) Close() error { return errors.Join(d.Reader.Close(), d.content.Close()) }

// open opens a file, or standard input for "-". Wanted fields pick among its sheets.
func (f fileFlags) open(ctx context.Context, c *console, path string, wanted ...string) (*dataFile, error) {
	content, closer, err := openContent(ctx, c, path)
	if err != nil {
		return nil, err
	}
	d := &dataFile{content: closer, name: nameOfPath(path)}
	if d.Reader, err = table.Open(content, f.options(wanted)); err != nil {
		closer.Close()
		return nil, fmt.Errorf("%s: %w", d.name, err)
	}
	return d, nil
}

func nameOfPath(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

// openContent opens a file, or standard input for "-". Reading it shows progress, and stops when ctx ends.
func openContent(ctx context.Context, c *console, path string) (io.Reader, io.Closer, error) {
	if path == "-" {
		return &watchedPipe{ctx: ctx, console: c, in: c.in}, io.NopCloser(nil), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		return io.NewSectionReader(watchedFile{ctx, c, file, info.Size()}, 0, info.Size()), file, nil
	}
	return &watchedPipe{ctx: ctx, console: c, in: file}, file, nil
}

type watchedFile struct {
	ctx     context.Context
	console *console
	file    *os.File
	size    int64
}

func (f watchedFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.ctx.Err(); err != nil {
		return 0, err
	}
	f.console.progressf("read %d%% of %s MB", 100*offset/f.size, plain.Count(f.size/1e6))
	return f.file.ReadAt(p, offset)
}

type watchedPipe struct {
	ctx     context.Context
	console *console
	in      io.Reader
	read    int64
}

// Read gives up on a silent pipe or terminal when ctx ends. Its caller then never looks at p again.
func (r *watchedPipe) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	if r.read > 0 {
		r.console.progressf("read %s MB", plain.Count(r.read/1e6))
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
		r.read += int64(n)
		return n, err
	case <-r.ctx.Done():
		return 0, r.ctx.Err()
	}
}
