package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

// console is a command's surroundings. Results go to out, and everything else to err.
type console struct {
	in       io.Reader
	out, err io.Writer
	// terminal says that a person is watching err.
	terminal bool

	mu           sync.Mutex
	nextProgress time.Time
	drawn        int // the width of the progress line on the screen
}

const progressEvery = 200 * time.Millisecond

func newConsole() *console {
	return &console{
		in: os.Stdin, out: os.Stdout, err: os.Stderr, terminal: term.IsTerminal(int(os.Stderr.Fd())),
		nextProgress: time.Now().Add(progressEvery),
	}
}

// print writes results. It and the other methods may be called from any goroutine.
func (c *console) print(write func(w io.Writer) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	w := bufio.NewWriter(c.out)
	if err := write(w); err != nil {
		return err
	}
	return w.Flush()
}

// sayf prints a line of results. Control characters in it are shown, not obeyed.
func (c *console) sayf(format string, args ...any) error {
	return c.print(func(w io.Writer) error {
		_, err := fmt.Fprintln(w, printableLines(fmt.Sprintf(format, args...)))
		return err
	})
}

// notef prints a line that is not a result.
func (c *console) notef(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	fmt.Fprintln(c.err, printableLines(fmt.Sprintf(format, args...)))
}

// progressf shows how long work is going, in a line that the next output replaces. Off a terminal it does nothing.
func (c *console) progressf(format string, args ...any) {
	if !c.terminal {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if now := time.Now(); now.After(c.nextProgress) {
		c.erase()
		line := fmt.Sprintf("%.79s", printable(fmt.Sprintf(format, args...)))
		fmt.Fprint(c.err, line)
		c.drawn, c.nextProgress = len([]rune(line)), now.Add(progressEvery)
	}
}

func (c *console) endProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
}

func (c *console) erase() {
	if c.drawn > 0 {
		fmt.Fprint(c.err, "\r"+strings.Repeat(" ", c.drawn)+"\r")
		c.drawn = 0
	}
}
