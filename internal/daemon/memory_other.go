//go:build !unix

package daemon

import "math"

func processMemoryLimit() uint64 { return math.MaxUint64 }
