package web

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/base/suggest"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/upload"
	"github.com/monitord/monitord/stream"
	"github.com/monitord/monitord/stream/table"
)

const (
	// A whole file takes room in the temporary folder, and about 50 MB of memory if it must be sorted.
	maxFileBytes = 4 << 30
	filesAtOnce  = 4
	// fileTimeout is how long a whole file may take to arrive and be counted.
	fileTimeout  = time.Hour
	maxNameBytes = 255
)

func (c *call) describeSource() error {
	source, err := c.source()
	if err != nil {
		return err
	}
	return c.reply(source)
}

func (c *call) source() (s api.Source, err error) {
	name := c.r.PathValue("source")
	if s.Files, err = c.backend.Files(c.ctx, name); err != nil {
		return s, err
	}
	statuses, err := c.backend.Monitors(c.ctx)
	if err != nil {
		return s, err
	}
	var readers []catalog.Definition
	var known []string
	for _, m := range statuses {
		reads := slices.Contains(m.Config.Sources(), name)
		if m.Active() {
			known = append(known, m.Config.Sources()...)
		}
		if reads && m.Active() {
			readers = append(readers, m.Definition)
		}
		// The hash of a short file gives its rows away.
		if reads && m.Config.Blinded {
			s.Files = slices.DeleteFunc(slices.Clone(s.Files), func(f upload.Sent) bool { return f.Actor != c.token.Name })
		}
	}
	if len(readers) == 0 {
		slices.Sort(known)
		if !c.token.Can(config.RoleRead) {
			return s, refuse(http.StatusNotFound, "no active monitor reads the source %.80q", name)
		}
		return s, refuse(http.StatusNotFound, "no active monitor reads the source %.80q: %s", name, suggest.Fix(name, slices.Compact(known)))
	}
	s.Needs = upload.NeedsOf(readers, name)
	return s, nil
}

// uploadHeader reads the parameters that whole files and parts share.
func (c *call) uploadHeader() (h upload.Header, err error) {
	h.Name, h.Actor = c.query.Get("name"), c.token.Name
	if len(h.Name) > maxNameBytes || !utf8.ValidString(h.Name) {
		return h, refuse(http.StatusBadRequest, "name must be UTF-8 of at most %d bytes", maxNameBytes)
	}
	flags := map[string]*bool{"last": &h.Last, "one_look": &h.OneLook, "confirm": &h.Confirm, "complete": &h.Complete}
	for name, flag := range flags {
		if *flag, err = c.flag(name); err != nil {
			return h, err
		}
	}
	if c.query.Has("as_of") {
		if h.AsOf, err = upload.ParseAsOf(c.query.Get("as_of")); err != nil {
			return h, refuse(http.StatusBadRequest, "as_of: %v", err)
		}
	}
	return h, nil
}

// uploadFile does with the body what `monitord send` does with a file.
func (c *call) uploadFile() error {
	header, err := c.uploadHeader()
	if err != nil {
		return err
	}
	select {
	case c.reading <- struct{}{}:
		defer func() { <-c.reading }()
	case <-time.After(longestWait):
		return refuse(http.StatusTooManyRequests, "%d files are being read already: try again", filesAtOnce)
	}
	deadline, connection := time.Now().Add(fileTimeout), http.NewResponseController(c.w)
	_, _ = connection.SetReadDeadline(deadline), connection.SetWriteDeadline(deadline) // or else the server's own apply
	file, err := c.readFile(header)
	if err != nil {
		return err
	}
	defer file.Close()
	// A late retry must not undo the table that followed it.
	earlier, err := c.receipts(file.Sent.Upload)
	if err == nil && !slices.ContainsFunc(earlier, upload.Receipt.OfTable) {
		err = c.storeFile(file)
	}
	if err != nil {
		return err
	}
	return c.answerUpload(file.Sent.Upload, api.Stored{Stored: true, Repeated: file.Repeated}, fileTimeout)
}

func (c *call) storeFile(file *upload.File) error {
	for part := range file.Parts() {
		part.Actor = c.token.Name
		if err := c.storePatiently(part); err != nil {
			return err
		}
	}
	return file.Err()
}

func (c *call) readFile(header upload.Header) (*upload.File, error) {
	source, err := c.source()
	if err != nil {
		return nil, err
	}
	rows, err := table.Open(c.r.Body, table.Options{Wanted: source.Needs.Fields(), OnlyText: true})
	if err == nil {
		err = cmp.Or(source.Needs.Check(rows), rows.SelectAll())
	}
	var file *upload.File
	if err == nil {
		file, err = upload.Read(c.ctx, rows, upload.Options{
			Needs: source.Needs, Earlier: source.Files, Name: header.Name, Renamed: header.Confirm, Key: stream.Key(c.r.Header),
			Confirm: header.Confirm, Complete: header.Complete, AsOf: header.AsOf, MaxBytes: maxFileBytes,
		})
	}
	_, overlaps := errors.AsType[*upload.OverlapError](err)
	_, ours := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil, ours:
		return file, err
	case overlaps:
		return nil, refuse(http.StatusConflict, "%v, or add confirm=true; nothing was stored", err)
	case errors.Is(err, upload.ErrTooLarge):
		return nil, refuse(http.StatusRequestEntityTooLarge, "as JSON, the rows take more than %d GiB: send them in parts",
			maxFileBytes>>30)
	}
	return nil, refuse(http.StatusBadRequest, "%v; nothing was stored", err)
}

// storePatiently waits while the stream is full, since a file may be larger than that.
func (c *call) storePatiently(part upload.Part) error {
	_, err := backoff.Retry(c.ctx, func() (struct{}, error) {
		err := c.backend.Upload(c.ctx, c.r.PathValue("source"), part)
		if err != nil && !errors.Is(err, stream.ErrFull) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithMaxElapsedTime(time.Minute))
	return err
}

func (c *call) uploadPart() error {
	part, err := c.readPart()
	if err != nil {
		return err
	}
	if part.Part == 0 && !part.Last && part.Sent == nil {
		if earlier, err := c.receipts(part.ID); err != nil || len(earlier) > 0 {
			return cmp.Or(err, refuse(http.StatusConflict, "the upload %q has ended: give each upload a new id", part.ID))
		}
	}
	if err := c.backend.Upload(c.ctx, c.r.PathValue("source"), part); err != nil {
		return err
	}
	if !part.Last {
		return c.reply(api.Stored{Stored: true})
	}
	return c.answerUpload(part.ID, api.Stored{Stored: true}, time.Minute)
}

func (c *call) readPart() (part upload.Part, err error) {
	if part.Header, err = c.uploadHeader(); err != nil {
		return part, err
	}
	part.ID, part.Key = c.r.PathValue("upload"), stream.Key(c.r.Header)
	part.Part, err = strconv.Atoi(c.query.Get("part"))
	switch source := c.r.PathValue("source"); {
	case !config.ValidName(source):
		return part, refuse(http.StatusNotFound, "%.80q is not the name of a source", source)
	case err != nil || part.Part < 0:
		return part, refuse(http.StatusBadRequest, "part must be the number of this part, from 0")
	case len(part.ID) > maxNameBytes || !utf8.ValidString(part.ID) || len(part.Key) > maxIdempotencyKey:
		return part, refuse(http.StatusBadRequest, "an upload's id must be UTF-8 of at most %d bytes", maxNameBytes)
	case isTable(c.r.Header.Get("Content-Type")):
		return part, refuse(http.StatusUnsupportedMediaType, "a part must be JSON")
	}
	if part.Body, err = c.body(); err != nil {
		return part, err
	}
	described := c.r.Header.Get(api.FileHeader)
	if described == "" {
		part.Key = fmt.Sprintf("%s-%d-%.16x", part.ID, part.Part, sha256.Sum256(part.Body))
		return part, nil
	}
	text, err := base64.StdEncoding.DecodeString(described)
	if err != nil || len(text) > 8*maxNameBytes || json.Unmarshal(text, &part.Sent) != nil {
		return part, refuse(http.StatusBadRequest, "the header %s is only for `monitord send`", api.FileHeader)
	}
	return part, nil
}

// answerUpload waits for what the monitors make of an upload that is stored. To send it again does no harm.
func (c *call) answerUpload(id string, answer api.Stored, patience time.Duration) (err error) {
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	if err := c.backend.Sync(ctx); err != nil {
		return fmt.Errorf("the upload is stored, but not yet counted: %w", err)
	}
	if answer.Uploads, err = c.receipts(id); err != nil {
		return err
	}
	if err := upload.Refusal(answer.Uploads, "add confirm=true, or --confirm to `monitord send`"); err != nil {
		return refuse(http.StatusConflict, "%v", err)
	}
	answer.Counted = true
	return c.reply(answer)
}

func (c *call) receipts(id string) (receipts []upload.Receipt, err error) {
	statuses, err := c.backend.Monitors(c.ctx)
	for _, s := range statuses {
		for _, r := range slices.Backward(s.Uploads) {
			if r.Upload == id && s.Active() && slices.Contains(s.Config.Sources(), c.r.PathValue("source")) {
				receipts = append(receipts, upload.Receipt{Monitor: s.Config.Name, Receipt: r})
				break
			}
		}
	}
	return receipts, err
}
