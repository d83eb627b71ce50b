// Package testenv tells tests how long to run and where the public data sets are, and stops them on errors.
package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// Long reports whether MONITORD_LONG asks for the long form of the simulations.
func Long() bool { return os.Getenv("MONITORD_LONG") != "" }

// Runs picks the size of a simulation.
func Runs(quick, long int) int {
	if Long() {
		return long
	}
	return quick
}

// Data returns the path of a public data set, and skips the test when MONITORD_DATA is not set.
func Data(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("MONITORD_DATA")
	if dir == "" {
		t.Skip("set MONITORD_DATA to the folder of the public data sets")
	}
	return filepath.Join(dir, name)
}
