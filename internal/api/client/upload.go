package client

import (
	"bufio"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/stream/row"
	"github.com/monitord/monitord/stream/table"
)

const (
	// batchBytes is the size at which a batch is full. It and the way that keys are made must never
	// change, or a send that was begun by one version would count twice when finished by the next.
	batchBytes = 256 << 10
	// keptBytes is how much of an unreadable row goes to the daemon.
	keptBytes = 16 << 10
	// namedRows is how many unreadable rows an Upload lists.
	namedRows = 10
)

// Upload is a file cut into batches, each with an idempotency key made of the file's name and all its
// rows. Sending it again, wholly or in part, counts nothing twice.
type Upload struct {
	Rows, Batches int64
	// UnreadableRows are sent as JSON strings, so that the daemon keeps them among its refusals.
	UnreadableRows int64
	// Unreadable lists the first few.
	Unreadable []intake.Refusal

	spool  *os.File
	digest []byte
}

// NewUpload reads the whole file into a temporary one, so that a file which breaks off sends nothing.
func NewUpload(name string, file table.Reader) (*Upload, error) {
	if err := file.SelectAll(); err != nil {
		return nil, err
	}
	spool, err := os.CreateTemp("", "monitord-send-")
	if err != nil {
		return nil, err
	}
	os.Remove(spool.Name()) // where an open file can be removed, not even a kill leaves the data behind
	u := &Upload{spool: spool}
	if err := u.fill(name, file); err != nil {
		u.Close()
		return nil, err
	}
	return u, nil
}

// Close removes the temporary file.
func (u *Upload) Close() {
	u.spool.Close()
	os.Remove(u.spool.Name())
}

func (u *Upload) fill(name string, file table.Reader) error {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", name)
	out := bufio.NewWriter(io.MultiWriter(u.spool, hash))
	var batch []byte
	flush := func() {
		if len(batch) > 0 {
			// The writer keeps its first error for Flush.
			_, _ = out.Write(binary.LittleEndian.AppendUint32(nil, uint32(len(batch))))
			_, _ = out.Write(batch)
			batch, u.Batches = batch[:0], u.Batches+1
		}
	}
	for r, ok := file.Next(); ok; r, ok = file.Next() {
		if batch = append(u.appendRow(batch, file, r), '\n'); len(batch) >= batchBytes {
			flush()
		}
	}
	flush()
	err := errors.Join(file.Err(), out.Flush())
	u.digest = hash.Sum(nil)
	return err
}

func (u *Upload) appendRow(batch []byte, file table.Reader, r *row.Row) []byte {
	u.Rows++
	start, err := len(batch), r.Err
	if err == nil {
		if batch = file.AppendJSON(batch); len(batch)-start <= row.MaxBytes {
			return batch
		}
		err = fmt.Errorf("as JSON, the row is larger than %d KiB", row.MaxBytes>>10)
	}
	if u.UnreadableRows++; u.UnreadableRows <= namedRows {
		u.Unreadable = append(u.Unreadable, intake.Refusal{Line: r.Line, Reason: err.Error()})
	}
	batch, _ = jsontext.AppendQuote(batch[:start], r.Input[:min(len(r.Input), keptBytes)]) // bad UTF-8 is replaced
	return batch
}

// Send posts the batches in order, and returns once the daemon has counted the last. It tries each for
// as long as patience while the daemon is busy or away, and reports how many have been stored.
func (c *Client) Send(ctx context.Context, source string, u *Upload, patience time.Duration, stored func(batches int64)) error {
	if _, err := u.spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	for i := range u.Batches {
		var size uint32
		if err := binary.Read(u.spool, binary.LittleEndian, &size); err != nil {
			return err
		}
		request := Request{
			Method: http.MethodPost, Path: Path("sources", source, "observations"), Body: make([]byte, size),
			Header: http.Header{"Idempotency-Key": {fmt.Sprintf("send-%x-%d", u.digest[:16], i)}, "Content-Type": {"application/x-ndjson"}},
		}
		if i == u.Batches-1 {
			request.Query = url.Values{"wait": {"true"}}
		}
		if _, err := io.ReadFull(u.spool, request.Body); err != nil {
			return err
		}
		if err := c.store(ctx, request, patience); err != nil {
			return err
		}
		stored(i + 1)
	}
	return nil
}

// Insist repeats a call for as long as patience while the daemon is busy or away.
func Insist[Answer any](ctx context.Context, c *Client, request Request, patience time.Duration) (Answer, error) {
	waits := backoff.NewExponentialBackOff()
	waits.InitialInterval, waits.MaxInterval = 100*time.Millisecond, 5*time.Second
	return backoff.Retry(ctx, func() (Answer, error) {
		answer, err := Do[Answer](ctx, c, request)
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		if refusal, ok := errors.AsType[*Error](err); untrusted || ok && refusal.Status != http.StatusTooManyRequests && refusal.Status < 500 {
			err = backoff.Permanent(err)
		}
		return answer, err
	}, backoff.WithBackOff(waits), backoff.WithMaxElapsedTime(max(patience, 1))) // 0 would mean for ever
}

func (c *Client) store(ctx context.Context, request Request, patience time.Duration) error {
	answer, err := Insist[api.Stored](ctx, c, request, patience)
	if err == nil && !answer.Stored {
		return fmt.Errorf("%s did not say that it stored the rows", c.base.Redacted())
	}
	return err
}
