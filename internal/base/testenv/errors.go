package testenv

import "testing"

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// OK panics on an error. Unlike Check, it may be called from any goroutine.
func OK(err error) {
	if err != nil {
		panic(err)
	}
}

// Must is OK for a call that returns a value too.
func Must[T any](value T, err error) T {
	OK(err)
	return value
}
