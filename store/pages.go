package store

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// bbolt trusts the lengths and links in its pages. One flipped bit there can make it allocate gigabytes,
// recurse until the process dies or hand out a page that is in use, and no recover helps with those. Its own
// Check trusts them too. So they are checked here, before it gets the file. The layout is that of its
// internal/common package.
const (
	pageHeaderSize   = 16 // id 8, kind 2, count 2, overflow pages 4
	elementSize      = 16
	bucketHeaderSize = 16 // root page 8, or 0 if the page follows inline; sequence 8
	metaRootAt       = pageHeaderSize + 16
	metaFreelistAt   = metaRootAt + bucketHeaderSize

	branchPage    = 0x01
	leafPage      = 0x02
	freelistPage  = 0x10
	bucketElement = 0x01
	countFollows  = 0xffff
)

var native = binary.NativeEndian

// A pageWalk visits each page that the last commit uses or lists as free.
type pageWalk struct {
	file     io.ReaderAt
	pageSize uint64
	claimed  []bool
	linked   []uint64 // pages yet to visit
	buffer   []byte
}

func checkPages(path string) error {
	db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true, Timeout: noWait})
	if err != nil {
		return err
	}
	defer db.Close()
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return db.View(func(tx *bolt.Tx) error {
		w := pageWalk{file: file, pageSize: uint64(db.Info().PageSize)}
		if _, err := file.ReadAt(make([]byte, 1), tx.Size()-1); err != nil {
			return errors.New("it is cut short")
		}
		w.claimed = make([]bool, uint64(tx.Size())/w.pageSize)
		if !w.walk(uint64(tx.ID() % 2)) {
			return errors.New("its pages don't fit together")
		}
		return nil
	})
}

func (w *pageWalk) walk(metaID uint64) bool {
	meta := w.read(metaID)
	if meta == nil || !w.claim(1-metaID) {
		return false
	}
	w.linked = []uint64{native.Uint64(meta[metaRootAt:])}
	if list := w.read(native.Uint64(meta[metaFreelistAt:])); list == nil || !w.freelist(list) {
		return false
	}
	for i := 0; i < len(w.linked); i++ {
		if page := w.read(w.linked[i]); page == nil || !w.node(page, false) {
			return false
		}
	}
	return true
}

func (w *pageWalk) claim(id uint64) bool {
	if id >= uint64(len(w.claimed)) || w.claimed[id] {
		return false
	}
	w.claimed[id] = true
	return true
}

// read claims a page with its overflow, and returns it until the next call, or nil.
func (w *pageWalk) read(id uint64) []byte {
	var header [pageHeaderSize]byte
	if _, err := w.file.ReadAt(header[:], int64(id*w.pageSize)); err != nil || native.Uint64(header[:]) != id {
		return nil
	}
	pages := 1 + uint64(native.Uint32(header[12:]))
	for i := range pages {
		if !w.claim(id + i) {
			return nil
		}
	}
	w.buffer = slices.Grow(w.buffer[:0], int(pages*w.pageSize))[:pages*w.pageSize]
	if _, err := w.file.ReadAt(w.buffer, int64(id*w.pageSize)); err != nil {
		return nil
	}
	return w.buffer
}

func kindAndCount(page []byte) (kind uint16, count uint64) {
	return native.Uint16(page[8:]), uint64(native.Uint16(page[10:]))
}

func (w *pageWalk) freelist(page []byte) bool {
	kind, count := kindAndCount(page)
	ids := page[pageHeaderSize:]
	if count == countFollows {
		count, ids = native.Uint64(ids), ids[wordSize:]
	}
	if kind != freelistPage || count > uint64(len(ids)/wordSize) {
		return false
	}
	for id := range slices.Chunk(ids[:count*wordSize], wordSize) {
		if !w.claim(native.Uint64(id)) {
			return false
		}
	}
	return true
}

// node checks that a page's keys and values lie within it, and notes the pages that it links to.
func (w *pageWalk) node(page []byte, inline bool) bool {
	if len(page) < pageHeaderSize {
		return false
	}
	kind, count := kindAndCount(page)
	if kind != leafPage && (kind != branchPage || inline || count == 0) || pageHeaderSize+count*elementSize > uint64(len(page)) {
		return false
	}
	for i := range count {
		element := page[pageHeaderSize+i*elementSize:]
		field := func(n int) uint64 { return uint64(native.Uint32(element[4*n:])) }
		if kind == branchPage { // key offset, key size, page
			if field(0)+field(1) > uint64(len(element)) {
				return false
			}
			w.linked = append(w.linked, native.Uint64(element[8:]))
			continue
		}
		start := field(1) + field(2) // flags, key offset, key size, value size
		end := start + field(3)
		if end > uint64(len(element)) || field(0)&bucketElement != 0 && (inline || !w.bucket(element[start:end])) {
			return false
		}
	}
	return true
}

func (w *pageWalk) bucket(value []byte) bool {
	if len(value) < bucketHeaderSize {
		return false
	}
	if root := native.Uint64(value); root != 0 {
		w.linked = append(w.linked, root)
		return true
	}
	return w.node(value[bucketHeaderSize:], true)
}
