package stream

import (
	"archive/tar"
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/s2"
	"github.com/minio/highwayhash"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats-server/v2/server/archive"
)

// A NATS from archiveVersion on backs a stream up as an archive of messages. An older one restores only a tar file
// of a stream's folder. No library writes that for 2.9, so this file does, as in nats-server's server/filestore.go.
const (
	archiveVersion = "v2.15.0"
	blockBytes     = 4 << 20
	hasHeaderBit   = 1 << 31 // of a record's length
	erasedBit      = 1 << 63 // of a record's sequence
	maxHoles       = 1 << 24 // each takes a record
)

// writeAsFolder copies a stream's backup to w as a tar file of its folder.
func writeAsFolder(w io.Writer, backup io.Reader, name string, config jsontext.Value) error {
	content, compressed := bufio.NewReader(s2.NewReader(backup)), s2.NewWriter(w)
	var err error
	if start, _ := content.Peek(len(archive.MagicBytes)); string(start) != archive.MagicBytes {
		_, err = io.Copy(compressed, content) // it is one already
	} else if err = (&folder{files: tar.NewWriter(compressed), stream: name}).write(archive.NewReader(content), config); err == nil {
		_, err = io.Copy(io.Discard, content) // the backup's checksum is tested at its end
	}
	return errors.Join(err, compressed.Close())
}

type folder struct {
	files  *tar.Writer
	stream string
	block  []byte
	blocks int    // that are written
	last   uint64 // the sequence of the last record
	holes  uint64
}

func (f *folder) write(messages *archive.Reader, config jsontext.Value) error {
	sum := fmt.Appendf(nil, "%x", checksum(f.stream, config))
	if err := errors.Join(f.file(server.JetStreamMetaFile, config), f.file(server.JetStreamMetaFileSum, sum)); err != nil {
		return err
	}
	var state server.StreamState
	for {
		h, err := messages.Next()
		if err != nil {
			return fmt.Errorf("the backup is cut short: %w", err)
		}
		content, err := io.ReadAll(io.LimitReader(messages, 2*maxChange))
		switch {
		case err != nil:
		case h.Sequence > 0 && h.HeaderSize >= 0 && int64(len(content)) >= h.HeaderSize:
			err = f.add(h.Sequence, h.Timestamp, h.Name, content[:h.HeaderSize], content[h.HeaderSize:])
		case h.Name == "state.json":
			err = json.Unmarshal(content, &state)
		case h.Name == "": // the end
			if f.last < state.LastSeq {
				err = f.add(state.LastSeq, 0, "", nil, nil)
			}
			return errors.Join(err, f.flush(), f.files.Close())
		}
		if err != nil {
			return err
		}
	}
}

// add writes a message, after an erased record for each sequence that is missing before it.
func (f *folder) add(seq uint64, at int64, subject string, header, data []byte) error {
	if f.last == 0 {
		f.last = seq - 1
	}
	if seq <= f.last || seq-f.last-1 > maxHoles-f.holes {
		return errors.New("its messages are out of order, or too many are missing between them")
	}
	for f.holes += seq - f.last - 1; f.last+1 < seq; {
		if err := f.record(at, "", nil, nil); err != nil {
			return err
		}
	}
	return f.record(at, subject, header, data)
}

// record appends the next sequence. With no subject it is erased.
func (f *folder) record(at int64, subject string, header, data []byte) error {
	const fixedBytes = 4 + 8 + 8 + 2 + 8 // length, sequence, time, the subject's length, checksum
	f.last++
	order, seq := binary.LittleEndian, f.last
	if subject == "" {
		seq |= erasedBit
	}
	length, headerLength := uint32(fixedBytes+len(subject)+len(data)), []byte(nil)
	if len(header) > 0 {
		length, headerLength = (length+4+uint32(len(header)))|hasHeaderBit, order.AppendUint32(nil, uint32(len(header)))
	}
	place := order.AppendUint64(order.AppendUint64(nil, seq), uint64(at))
	sum := checksum(fmt.Sprintf("%s-%d", f.stream, f.blocks+1), place, []byte(subject), header, data)
	f.block = order.AppendUint32(f.block, length)
	for _, part := range [][]byte{place, order.AppendUint16(nil, uint16(len(subject))), []byte(subject), headerLength, header, data, sum} {
		f.block = append(f.block, part...)
	}
	if len(f.block) < blockBytes {
		return nil
	}
	return f.flush()
}

func (f *folder) flush() error {
	if len(f.block) == 0 {
		return nil
	}
	f.blocks++
	defer func() { f.block = f.block[:0] }()
	return f.file(fmt.Sprintf("msgs/%d.blk", f.blocks), f.block)
}

func (f *folder) file(name string, content []byte) error {
	err := f.files.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(content))})
	if err == nil {
		_, err = f.files.Write(content)
	}
	return err
}

func checksum(salt string, parts ...[]byte) []byte {
	key := sha256.Sum256([]byte(salt))
	return binary.LittleEndian.AppendUint64(nil, highwayhash.Sum64(bytes.Join(parts, nil), key[:]))
}
