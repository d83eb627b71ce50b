package upload

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/stream/row"
	"github.com/monitord/monitord/stream/table"
)

const (
	// partBytes is the size at which a part is full. It and the way that ids are made must never
	// change, or a send that was begun by one version would count twice when finished by the next.
	partBytes = 256 << 10
	// keptBytes is how much of an unreadable row goes to the daemon.
	keptBytes = 16 << 10
	// namedRows is how many unreadable rows a File lists.
	namedRows = 10
)

// Options say how a file is to be sent.
type Options struct {
	Needs   Needs
	Earlier History
	Name    string
	// Renamed says that the sender chose the name, so that an earlier file with just the same rows is another.
	Renamed bool
	// Confirm lets a table remove many units, and lets a file repeat some rows of an earlier one.
	Confirm bool
	// Complete says that the file holds every event of its units.
	Complete bool
	// AsOf, if set, leaves out what was not known then.
	AsOf time.Time
	// Key, if set, marks a retry: the same table with the same key is not applied again.
	Key string
	// MaxBytes, if set, bounds the rows as JSON.
	MaxBytes int64
}

// File is a file that has been read whole into a temporary one, so that one which breaks off sends nothing.
type File struct {
	// Sent describes it for the files that come later.
	Sent Sent
	Handling
	// UnreadableRows are sent too, so that the daemon keeps them among its refusals. Unreadable lists the first few.
	UnreadableRows int64
	Unreadable     []intake.Refusal

	options Options
	grouped bool
	spool   *spool
	pieces  []piece // the oldest first
}

// Handling is what had to be done with a file's rows.
type Handling struct {
	// Repeated counts those that it has from the earlier file RepeatOf.
	Repeated int64
	RepeatOf string
	// Sorted says that they were put in order of time, and OneLook that only the whole may be tested.
	Sorted, OneLook bool
}

// ErrTooLarge is for a file past Options.MaxBytes.
var ErrTooLarge = errors.New("the file is too large")

// Read takes the selected columns of every row. Close the File after use.
func Read(ctx context.Context, file table.Reader, options Options) (*File, error) {
	spool, err := newSpool()
	if err != nil {
		return nil, err
	}
	f := &File{options: options, spool: spool}
	if err = f.fill(ctx, file); err == nil {
		err = errors.Join(f.divide(), spool.err)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Close removes the temporary file.
func (f *File) Close() { f.spool.file.Close() }

// Err reports a failure of the temporary file, which ends the rows and the parts early.
func (f *File) Err() error { return f.spool.err }

func (f *File) fill(ctx context.Context, file table.Reader) error {
	needs := f.options.Needs
	order, decoder := NewOrder(needs, needs.Fields()), row.NewDecoder(needs.Fields())
	id, summary := newFileID(f.options.Name), summary{}
	var text []byte
	for r, ok := file.Next(); ok && f.spool.err == nil; r, ok = file.Next() {
		var fault error
		text, fault = appendRow(text[:0], file, r)
		at, wanted := order.Add(decoder.Object(text), f.options.AsOf)
		if !wanted {
			continue
		}
		if id.add(text); fault != nil {
			text = row.AppendUnreadable(text[:0], fault, r.Input[:min(len(r.Input), keptBytes)])
			if f.UnreadableRows++; f.UnreadableRows <= namedRows {
				f.Unreadable = append(f.Unreadable, intake.Refusal{Line: r.Line, Reason: fault.Error()})
			}
		}
		summary.add(text)
		if f.spool.add(Row{r.Line, at, text, order.mix()}); f.options.MaxBytes > 0 && f.spool.size > f.options.MaxBytes {
			return ErrTooLarge
		}
		if summary.rows%4096 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
	}
	f.Sorted, f.grouped, f.Sent = order.OutOfTime(), order.Grouped(), summary.sent()
	f.OneLook = f.grouped && !f.Sorted // the times undo a grouping, apart from their ties
	f.Sent.Name, f.Sent.ID = f.options.Name, id.sum()
	secret := sha256.Sum256(fmt.Append(nil, f.Sent.ID, cmp.Or(f.options.Key, rand.Text()), f.options.Confirm, f.options.AsOf))
	// To send a table again changes nothing, unless another came between: then it must be applied again.
	if f.Sent.Upload = hex.EncodeToString(secret[:8]); needs.Table {
		f.Sent.ID = "table-" + f.Sent.Upload
	}
	return errors.Join(file.Err(), f.spool.err)
}

// appendRow appends the row as a JSON object or, with why it is none, as a string.
func appendRow(text []byte, file table.Reader, r *row.Row) ([]byte, error) {
	err := r.Err
	if err == nil {
		if text = file.AppendJSON(text); len(text) <= row.MaxBytes {
			return text, nil
		}
		err = fmt.Errorf("as JSON, the row is larger than %d KiB", row.MaxBytes>>10)
	}
	text, _ = jsontext.AppendQuote(text[:0], r.Input[:min(len(r.Input), keptBytes)]) // bad UTF-8 is replaced
	return text, err
}

// fileID is a hash of a file's name and its rows, in batches.
type fileID struct {
	hash  hash.Hash
	batch []byte
}

func newFileID(name string) *fileID {
	id := &fileID{hash: sha256.New()}
	fmt.Fprintf(id.hash, "%q", name)
	return id
}

func (id *fileID) add(text []byte) {
	if id.batch = append(append(id.batch, text...), '\n'); len(id.batch) >= partBytes {
		id.flush()
	}
}

func (id *fileID) flush() {
	if len(id.batch) > 0 {
		id.hash.Write(binary.LittleEndian.AppendUint32(nil, uint32(len(id.batch))))
		id.hash.Write(id.batch)
		id.batch = id.batch[:0]
	}
}

func (id *fileID) sum() string {
	id.flush()
	return "send-" + hex.EncodeToString(id.hash.Sum(nil)[:16])
}

// ParseAsOf reads a time, or a date for the end of that day.
func ParseAsOf(text string) (time.Time, error) {
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day.AddDate(0, 0, 1).Add(-time.Nanosecond), nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return t, fmt.Errorf("%.60q is not a date such as 2026-06-30, or a time such as 2026-06-30T12:00:00Z", text)
	}
	return t, nil
}
