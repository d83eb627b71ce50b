package main

import (
	"bytes"
	"testing"
)

func TestProgressIsOnlyForATerminal(t *testing.T) {
	for terminal, want := range map[bool]string{true: "half\r    \rdone\n", false: "done\n"} {
		var screen bytes.Buffer
		c := &console{out: &screen, err: &screen, terminal: terminal}
		c.progressf("half")
		if err := c.sayf("done"); err != nil || screen.String() != want {
			t.Errorf("terminal %v: got %q, %v", terminal, &screen, err)
		}
	}
}
