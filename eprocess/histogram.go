package eprocess

import (
	"math"
	"slices"
)

// A histogram tallies values in sparse bins, each of which knows its least and greatest value. Every
// distinct value has its own bin while they are few. After that, bins widen with their distance from an origin.
type histogram[Tally [2]float64 | [4]float64] struct {
	// keys are in order, and slots says where each one's bin is, so that a new bin moves no others.
	keys  []int64
	slots []uint16
	bins  []bin[Tally]
	// A value's key is its distance from origin plus floor, as a float without its last few bits.
	origin, floor, dropped float64
}

type bin[Tally any] struct {
	least, most float64
	tally       Tally
}

const (
	// maxBins bounds a histogram's memory.
	maxBins = 1024
	// exactValues is how many distinct values a model keeps as they are. They then show where bins must be finest.
	exactValues = 256
	// fineBins is the number of dropped bits that leaves 32 bins to each doubling of the distance.
	fineBins = 47
	// finestBins leaves 512.
	finestBins = fineBins - 4
)

// bin returns the i-th in order of value.
func (h *histogram[Tally]) bin(i int) *bin[Tally] { return &h.bins[h.slots[i]] }

func (h *histogram[Tally]) key(x float64) int64 {
	x -= h.origin
	key := int64(math.Float64bits(math.Abs(x)+h.floor) >> (uint(h.dropped) & 63))
	if x < 0 {
		return -key - 1
	}
	return key
}

// at returns the tally that x belongs to.
func (h *histogram[Tally]) at(x float64) *Tally {
	for len(h.bins) >= maxBins {
		h.regroup(h.origin, h.floor, max(h.dropped+1, finestBins))
	}
	key := h.key(x)
	// Halving without a branch is twice as fast as slices.BinarySearch on values in no order.
	i := 0
	for n := len(h.keys); n > 0; n /= 2 {
		step := n - n/2
		if h.keys[i+n/2] >= key {
			step = 0
		}
		i += step
	}
	if i == len(h.keys) || h.keys[i] != key {
		h.keys, h.slots = slices.Insert(h.keys, i, key), slices.Insert(h.slots, i, uint16(len(h.bins)))
		h.bins = append(h.bins, bin[Tally]{least: x, most: x})
	}
	b := h.bin(i)
	b.least, b.most = min(b.least, x), max(b.most, x)
	return &b.tally
}

// regroup merges bins under a coarser key. The origin may move only while each bin holds one value.
func (h *histogram[Tally]) regroup(origin, floor, dropped float64) {
	h.origin, h.floor, h.dropped = origin, floor, dropped
	old, order := h.bins, h.slots
	h.keys, h.slots, h.bins = h.keys[:0], h.slots[:0], make([]bin[Tally], 0, cap(old))
	for _, slot := range order {
		b := old[slot]
		key, last := h.key(b.least), len(h.keys)-1
		if last < 0 || h.keys[last] != key {
			h.keys, h.slots, h.bins = append(h.keys, key), append(h.slots, uint16(last+1)), append(h.bins, b)
			continue
		}
		into := &h.bins[last]
		into.most = b.most
		for i := range len(b.tally) {
			into.tally[i] += b.tally[i]
		}
	}
}

func (h *histogram[Tally]) code(c *codec) *codec {
	size := codeLength(c.floats(&h.origin, &h.floor, &h.dropped), &h.bins)
	if c.Failed || size > maxBins || h.dropped < 0 || h.dropped > 62 {
		c.Failed, *h = true, histogram[Tally]{}
		return c
	}
	if c.Reading {
		h.slots = h.slots[:0]
		for i := range h.bins {
			h.slots = append(h.slots, uint16(i))
		}
	}
	for i := range h.bins {
		b := h.bin(i)
		c.floats(&b.least, &b.most)
		for j := range len(b.tally) {
			c.floats(&b.tally[j])
		}
	}
	if c.Reading {
		h.regroup(h.origin, h.floor, h.dropped)
	}
	return c
}
