package store

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"slices"

	"github.com/go-json-experiment/json"
	bolt "go.etcd.io/bbolt"
)

// formatVersion changes with the layout of any file in the folder, or of what the daemon keeps there.
// Each version has a fixture in testdata. A commit writes the present one.
const formatVersion = 2

// The database is a set of queues, each a bucket keyed by ordinal, and a head that lists their bounds.
// So a missing entry is noticed as surely as a changed one.
const (
	headBucket     = "head"
	versionOrdinal = 0 // every version keeps its number here
	headOrdinal    = 1

	stateQueue    = "state"
	logQueue      = "ledger/log"
	manifestQueue = "ledger/manifest"
	queuePrefix   = "queue/"
	valuePrefix   = "value/"
)

type head struct {
	Checkpoint    Checkpoint        `json:"checkpoint"`
	SnapshotBytes int64             `json:"snapshot_bytes"`
	ChangeBytes   int64             `json:"change_bytes"`
	Queues        map[string]Bounds `json:"queues"`
}

func readHead(tx *bolt.Tx) (head, error) {
	var version int
	if err := readJSON(tx, headBucket, versionOrdinal, &version); err != nil {
		return head{}, err
	}
	if version > formatVersion {
		return head{}, fmt.Errorf("%w: it has format %d and this one reads up to %d; upgrade monitord, or restore an earlier backup",
			ErrNewerFormat, version, formatVersion)
	}
	var h head
	err := readJSON(tx, headBucket, headOrdinal, &h)
	return h, err
}

func readJSON[T any](tx *bolt.Tx, queue string, ordinal uint64, into *T) error {
	data, err := appendEntry(nil, tx, queue, ordinal)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return damaged("entry %d of %s: %v", ordinal, queue, err)
	}
	return nil
}

func (h head) write(tx *bolt.Tx) error {
	data, err := json.Marshal(h)
	if err != nil {
		return err
	}
	if err := putEntry(tx, headBucket, versionOrdinal, fmt.Append(nil, formatVersion)); err != nil {
		return err
	}
	if err := deleteEntry(tx, headBucket, headOrdinal); err != nil {
		return err
	}
	return putEntry(tx, headBucket, headOrdinal, data)
}

func (h head) bounds(queue string) Bounds {
	if bounds, ok := h.Queues[queue]; ok {
		return bounds
	}
	return Bounds{1, 1}
}

func (h head) push(tx *bolt.Tx, queue string, entries ...[]byte) error {
	bounds := h.bounds(queue)
	for _, entry := range entries {
		if err := putEntry(tx, queue, bounds.Next, entry); err != nil {
			return err
		}
		bounds.Next++
	}
	h.Queues[queue] = bounds
	return nil
}

func (h head) trim(tx *bolt.Tx, queue string, before uint64) error {
	bounds := h.bounds(queue)
	before = min(before, bounds.Next)
	if before <= bounds.First {
		return nil
	}
	h.Queues[queue] = Bounds{before, bounds.Next}
	if tx.Bucket([]byte(queue)) == nil {
		return damaged("%s is missing", queue)
	}
	if before == bounds.Next {
		return tx.DeleteBucket([]byte(queue))
	}
	for ordinal := bounds.First; ordinal < before; ordinal++ {
		if err := deleteEntry(tx, queue, ordinal); err != nil {
			return err
		}
	}
	return nil
}

func (h head) replace(tx *bolt.Tx, queue string, entries ...[]byte) error {
	if err := h.trim(tx, queue, math.MaxUint64); err != nil {
		return err
	}
	return h.push(tx, queue, entries...)
}

func lastEntry(tx *bolt.Tx, h head, queue string) ([]byte, error) {
	bounds := h.bounds(queue)
	if bounds.Len() == 0 {
		return nil, nil
	}
	return appendEntry(nil, tx, queue, bounds.Next-1)
}

// bbolt rewrites a whole leaf when it adds to it, and needs adjacent free pages for a long value. So an
// entry above largeEntry gets a bucket of its own, and lies there in pieces, followed by its checksum.
const (
	largeEntry   = 2 << 10
	pieceSize    = 64 << 10
	checksumSize = crc32.Size
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func ordinalKey(ordinal uint64) []byte { return binary.BigEndian.AppendUint64(nil, ordinal) }

// entrySum covers the entry's place too, so that a sound value in the wrong place fails.
func entrySum(queue string, key, data []byte) uint32 {
	return crc32.Update(crc32.Checksum(append([]byte(queue), key...), castagnoli), castagnoli, data)
}

func putEntry(tx *bolt.Tx, queue string, ordinal uint64, data []byte) error {
	bucket, err := tx.CreateBucketIfNotExists([]byte(queue))
	if err != nil {
		return err
	}
	bucket.FillPercent = 1 // keys only ever arrive in order
	key := ordinalKey(ordinal)
	sum := binary.LittleEndian.AppendUint32(nil, entrySum(queue, key, data))
	if len(data) <= largeEntry {
		return bucket.Put(key, slices.Concat(data, sum))
	}
	pieces, err := bucket.CreateBucket(key)
	if err != nil {
		return err
	}
	for i, piece := range append(slices.Collect(slices.Chunk(data, pieceSize)), sum) {
		if err := pieces.Put(ordinalKey(uint64(i)), piece); err != nil {
			return err
		}
	}
	return nil
}

func deleteEntry(tx *bolt.Tx, queue string, ordinal uint64) error {
	bucket, key := tx.Bucket([]byte(queue)), ordinalKey(ordinal)
	if bucket.Bucket(key) != nil {
		return bucket.DeleteBucket(key)
	}
	return bucket.Delete(key)
}

// appendEntry checks an entry and appends a copy of it to dst.
func appendEntry(dst []byte, tx *bolt.Tx, queue string, ordinal uint64) ([]byte, error) {
	bucket := tx.Bucket([]byte(queue))
	if bucket == nil {
		return nil, damaged("%s is missing", queue)
	}
	start, key := len(dst), ordinalKey(ordinal)
	if value := bucket.Get(key); value != nil {
		dst = append(dst, value[:min(len(value), largeEntry+checksumSize)]...)
	} else if pieces := bucket.Bucket(key); pieces != nil {
		cursor := pieces.Cursor()
		for k, piece := cursor.First(); k != nil; k, piece = cursor.Next() {
			dst = append(dst, piece[:min(len(piece), pieceSize)]...)
		}
	}
	end := len(dst) - checksumSize
	if end < start {
		return nil, damaged("entry %d of %s is missing", ordinal, queue)
	}
	if binary.LittleEndian.Uint32(dst[end:]) != entrySum(queue, key, dst[start:end]) {
		return nil, damaged("entry %d of %s fails its checksum", ordinal, queue)
	}
	return dst[:end], nil
}
