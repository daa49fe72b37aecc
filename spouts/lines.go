package spouts

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/gotrident/go-trident/tuple"
)

// Lines is a spout of the lines of a reader, such as standard input or a pipe. It reads text as [Files] does, and the
// place of a record is name:line. It ends when the reader does, and a read that fails is not tried again.
//
// Like [Channel] it is non-transactional, and keeps each line in memory until it has committed.
//
// A read that blocks does not hold up the end of a job. Its goroutine stays until the read returns, and what it brings
// is kept for the spout's next run.
func Lines(field tuple.Field[string], name string, r io.Reader) Spout {
	info := Info{Name: "lines(" + name + ")", Kind: NonTransactional, Fields: tuple.SchemaOf(field), Borrows: true}
	if r == nil {
		info.Err = errors.New("the reader is nil: pass one, such as os.Stdin")
	}
	feed := &lineFeed{}
	feed.reader.reset(name, r)
	return newBacklog(info, feed.fetch)
}

// A lineFeed reads on a goroutine, because an io.Reader cannot be interrupted.
type lineFeed struct {
	reader textReader
	// done is not nil from the start of a read until its result is taken. Until it is closed, the other fields are
	// the goroutine's.
	done  chan struct{}
	block block
	err   error
}

// fullPipe is a read so large that the writer is ahead of us.
const fullPipe = 32 << 10

func (f *lineFeed) fetch(ctx context.Context, _ int) (run, bool, error) {
	if f.done == nil {
		done := make(chan struct{})
		f.done = done
		go func() {
			defer close(done)
			f.block, f.err = f.reader.next()
			f.block.text = bytes.Clone(f.block.text)
		}()
	}
	select {
	case <-ctx.Done():
		return nil, false, ctx.Err()
	case <-f.done:
		f.done = nil
		return f.block, f.block.lines > 1 && len(f.block.text) >= fullPipe, f.err
	}
}
