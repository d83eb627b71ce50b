//go:build unix

package daemon

import (
	"math"
	"syscall"
)

// processMemoryLimit is that of `ulimit -d`, which counts Go's heap.
func processMemoryLimit() uint64 {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_DATA, &limit) != nil {
		return math.MaxUint64
	}
	return uint64(limit.Cur) //nolint:unconvert // it is signed on FreeBSD
}
