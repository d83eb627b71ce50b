package store

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
)

const (
	bucketBytes = 512 // on average: what one lookup reads
	keysPerWord = 3   // 21 filter bits a key let about 1 absent key in 500 through
	wordSize    = 8
	readAhead   = 64 << 10
)

// A run is an immutable file of records in order of rank. They lie in buckets, each followed by its
// checksum unless empty. Then comes the index, which stays in memory: the offset of every bucket,
// and a Bloom filter that needs one word for each lookup.
type run struct {
	runInfo
	file    *os.File
	offsets []uint64
	filter  []uint64

	merging   bool
	committed bool // a manifest names it, so only a commit may remove it
}

// runInfo is what the manifest holds on a run.
type runInfo struct {
	ID          uint64           `json:"id"`
	Records     int              `json:"records"`
	Tombstones  int              `json:"tombstones"`
	Bytes       int64            `json:"bytes"` // before the index
	SpaceBytes  map[uint32]int64 `json:"space_bytes"`
	Buckets     int              `json:"buckets"`
	FilterWords int              `json:"filter_words"`
	IndexSum    uint32           `json:"index_sum"`
}

func (r *runInfo) fileName() string { return fmt.Sprintf("%016x%s", r.ID, runSuffix) }

func (r *runInfo) bucketSum(bucket int, records []byte) uint32 {
	return crc32.Update(uint32(r.ID)+uint32(bucket), castagnoli, records)
}

func openRuns(dir string, infos []runInfo) ([]*run, error) {
	var runs []*run
	for _, info := range infos {
		file, err := os.Open(filepath.Join(dir, info.fileName()))
		if errors.Is(err, os.ErrNotExist) {
			err = damaged("%s is missing", info.fileName())
		}
		if err != nil {
			closeRuns(runs)
			return nil, err
		}
		runs = append(runs, &run{runInfo: info, file: file, committed: true})
	}
	return runs, nil
}

func closeRuns(runs []*run) {
	for _, r := range runs {
		r.file.Close()
	}
}

func (r *run) readAt(buffer []byte, offset uint64) error {
	if _, err := r.file.ReadAt(buffer, int64(offset)); err != nil {
		return damaged("reading %s: %v", r.fileName(), err)
	}
	return nil
}

func (r *run) loadIndex() error {
	info, err := r.file.Stat()
	if err != nil {
		return err
	}
	words := r.Buckets + 1 + r.FilterWords
	if min(r.Buckets, r.FilterWords) < 1 || r.Bytes < 0 || int64(max(r.Buckets, r.FilterWords)) > info.Size() ||
		info.Size() != r.Bytes+int64(words)*wordSize {
		return damaged("%s has the wrong size", r.fileName())
	}
	index, buffer := make([]uint64, 0, words), make([]byte, min(readAhead, words*wordSize))
	var sum uint32
	for len(index) < words {
		buffer = buffer[:min(len(buffer), (words-len(index))*wordSize)]
		if err := r.readAt(buffer, uint64(r.Bytes)+uint64(len(index))*wordSize); err != nil {
			return err
		}
		sum = crc32.Update(sum, castagnoli, buffer)
		for word := range slices.Chunk(buffer, wordSize) {
			index = append(index, binary.LittleEndian.Uint64(word))
		}
	}
	r.offsets, r.filter = index[:r.Buckets+1], index[r.Buckets+1:]
	if sum != r.IndexSum || !slices.IsSorted(r.offsets) || r.offsets[r.Buckets] != uint64(r.Bytes) {
		return damaged("the index of %s fails its checksum", r.fileName())
	}
	return nil
}

func (r *run) mayHold(h keyHash) bool {
	bits := h.filterBits()
	return r.filterWord(h)&bits == bits
}

func (r *run) filterWord(h keyHash) uint64 { return r.filter[h.among(len(r.filter))] }

// checked strips a bucket's checksum.
func (r *run) checked(bucket int, stored []byte) ([]byte, error) {
	if len(stored) == 0 {
		return nil, nil
	}
	end := len(stored) - checksumSize
	if end <= 0 || binary.LittleEndian.Uint32(stored[end:]) != r.bucketSum(bucket, stored[:end]) {
		return nil, damaged("bucket %d of %s fails its checksum", bucket, r.fileName())
	}
	return stored[:end], nil
}

// readBuckets reads the buckets from first up to end into buffer, which it grows as needed.
func (r *run) readBuckets(buffer *[]byte, first, end int) error {
	size := int(r.offsets[end] - r.offsets[first])
	*buffer = slices.Grow((*buffer)[:0], size)[:size]
	return r.readAt(*buffer, r.offsets[first])
}

// bucketOf returns the records among which a key would be.
func (r *run) bucketOf(h keyHash, buffer *[]byte) ([]byte, error) {
	bucket := h.among(r.Buckets)
	if err := r.readBuckets(buffer, bucket, bucket+1); err != nil {
		return nil, err
	}
	return r.checked(bucket, *buffer)
}

// A blockSource returns the next few whole records, valid until its next call, and none at the end.
type blockSource func() ([]byte, error)

func (r *run) scan() blockSource {
	var buffer, unread []byte
	next := 0
	return func() ([]byte, error) {
		for next < r.Buckets && r.offsets[next] == r.offsets[next+1] {
			next++
		}
		if next == r.Buckets {
			return nil, nil
		}
		if len(unread) == 0 {
			end := next + 1
			for end < r.Buckets && r.offsets[end]-r.offsets[next] < readAhead {
				end++
			}
			if err := r.readBuckets(&buffer, next, end); err != nil {
				return nil, err
			}
			unread = buffer
		}
		stored := unread[:r.offsets[next+1]-r.offsets[next]]
		unread = unread[len(stored):]
		next++
		return r.checked(next-1, stored)
	}
}

func (r *run) verify() error {
	if err := r.loadIndex(); err != nil {
		return err
	}
	for next := r.scan(); ; {
		if block, err := next(); len(block) == 0 {
			return err
		}
	}
}

// runFolder is where a ledger's runs go. With no dir they are temporary files.
type runFolder struct {
	dir     string
	options Options
}

// A runWriter takes records in order of rank.
type runWriter struct {
	*run
	folder runFolder
	out    *bufio.Writer
	bucket []byte
}

// create sizes the index for at most so many records and bytes.
func (f runFolder) create(records int, bytes int64) (*runWriter, error) {
	r := &run{runInfo: runInfo{
		ID:          rand.Uint64(),
		Buckets:     min(records, int(bytes/bucketBytes)) + 1,
		FilterWords: records/keysPerWord + 1,
	}}
	var err error
	if f.dir != "" {
		r.file, err = os.OpenFile(filepath.Join(f.dir, r.fileName()), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	} else if r.file, err = os.CreateTemp("", "monitord-*"+runSuffix); err == nil {
		os.Remove(r.file.Name()) // where an open file can be removed, a kill then leaves nothing behind
	}
	if err != nil {
		return nil, err
	}
	r.offsets, r.filter = make([]uint64, 1, r.Buckets+1), make([]uint64, r.FilterWords)
	return &runWriter{run: r, folder: f, out: bufio.NewWriterSize(r.file, int(min(bytes, 4*readAhead)))}, nil
}

func (w *runWriter) add(h keyHash, encoded []byte, deleted bool) {
	w.closeBucketsBefore(h.among(w.Buckets))
	w.bucket = append(w.bucket, encoded...)
	w.filter[h.among(len(w.filter))] |= h.filterBits()
	w.Records++
	if deleted {
		w.Tombstones++
	}
}

func (w *runWriter) closeBucketsBefore(bucket int) {
	for len(w.offsets) <= bucket {
		if len(w.bucket) > 0 {
			w.bucket = binary.LittleEndian.AppendUint32(w.bucket, w.bucketSum(len(w.offsets)-1, w.bucket))
			_, _ = w.out.Write(w.bucket) // Flush reports the first error
			w.Bytes += int64(len(w.bucket))
			w.bucket = w.bucket[:0]
		}
		w.offsets = append(w.offsets, uint64(w.Bytes))
	}
}

// finish makes the run durable, so that a manifest may name it.
func (w *runWriter) finish() error {
	w.closeBucketsBefore(w.Buckets)
	sum := crc32.New(castagnoli)
	for _, part := range [][]uint64{w.offsets, w.filter} {
		for words := range slices.Chunk(part, readAhead/wordSize) {
			if err := binary.Write(io.MultiWriter(w.out, sum), binary.LittleEndian, words); err != nil {
				return err
			}
		}
	}
	w.IndexSum = sum.Sum32()
	if err := errors.Join(w.out.Flush(), w.folder.options.fault(StepRun)); err != nil || w.folder.options.NoSync {
		return err
	}
	return errors.Join(w.file.Sync(), w.folder.options.syncFolder(w.folder.dir))
}

func (r *run) remove() {
	r.file.Close()
	os.Remove(r.file.Name())
}
