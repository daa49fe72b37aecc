package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/gotrident/go-trident/trident"
)

// progress keeps one line of a terminal up to date during a long run.
type progress struct {
	out   io.Writer
	next  time.Time
	lines int64
	shown bool
}

func newProgress(file *os.File) *progress {
	p := &progress{out: io.Discard, next: time.Now().Add(400 * time.Millisecond)}
	if term.IsTerminal(int(file.Fd())) {
		p.out = file
	}
	return p
}

func (p *progress) add(batch trident.Batch) {
	p.lines += batch.Records
	if now := time.Now(); now.After(p.next) {
		fmt.Fprintf(p.out, "\r%d lines counted in %d batches", p.lines, batch.TxID)
		p.next, p.shown = now.Add(100*time.Millisecond), true
	}
}

func (p *progress) end() {
	if p.shown {
		fmt.Fprint(p.out, "\r\x1b[K")
	}
}
