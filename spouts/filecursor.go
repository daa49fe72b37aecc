package spouts

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
)

// A filePosition describes the part of a file that has been read, as UTF-8 with no byte-order mark.
type filePosition struct {
	Bytes int64  `json:"bytes"`
	Lines int64  `json:"lines"`
	CRC   uint32 `json:"crc32c"`
}

func (p *filePosition) advance(text []byte) {
	p.Bytes += int64(len(text))
	p.CRC = crc32.Update(p.CRC, crc32.MakeTable(crc32.Castagnoli), text)
}

// A fileSpan is the part of one file that a source is to read.
type fileSpan struct {
	path, partition string
	from            filePosition
	until           *filePosition // nil, unless this is a replay
}

// A fileCursor reads a fileSpan.
type fileCursor struct {
	fileSpan
	file   *os.File
	reader *textReader
	at     filePosition
	rest   block // what follows at, and has left the reader
}

func (s fileSpan) open(ctx context.Context, reader *textReader) (*fileCursor, error) {
	file, err := openRegular(s.path)
	if err != nil {
		return nil, err
	}
	reader.reset(s.path, file)
	reader.lines = s.from.Lines
	if s.until != nil {
		reader.room = s.until.Bytes
	}
	c := &fileCursor{fileSpan: s, file: file, reader: reader, at: filePosition{Lines: s.from.Lines}}
	if err := c.resume(ctx); err != nil {
		file.Close()
		return nil, err
	}
	return c, nil
}

// resume passes over the part that was read before, and checks that it is the same.
func (c *fileCursor) resume(ctx context.Context) error {
	last := byte('\n')
	for c.at.Bytes < c.from.Bytes {
		if err := ctx.Err(); err != nil {
			return err
		}
		text := c.reader.peek(1)
		if len(text) == 0 {
			return c.endedBefore(c.from)
		}
		n := int(min(int64(len(text)), c.from.Bytes-c.at.Bytes))
		last = text[n-1]
		c.skip(n)
	}
	if c.at != c.from {
		return c.changed(c.from)
	}
	if last == '\n' {
		return nil
	}

	// The last line was given without a line end, so nothing but one may follow it.
	lineEnd := []byte("\r\n")
	text := c.reader.peek(len(lineEnd))
	if last == '\r' || bytes.HasPrefix(text, []byte("\n")) {
		lineEnd = lineEnd[1:]
	}
	n := min(len(text), len(lineEnd))
	if !bytes.Equal(text[:n], lineEnd[:n]) {
		return fmt.Errorf("%s:%d: the line was read when it had no newline, and has grown since: "+
			"put a newline where it ended, after byte %d of the text, or start the job afresh", c.path, c.from.Lines, c.from.Bytes)
	}
	c.skip(n)
	return nil
}

func (c *fileCursor) skip(n int) {
	c.at.advance(c.reader.text[:n])
	c.reader.text = c.reader.text[n:]
}

// take returns up to limit lines, which are good until its next call, or io.EOF.
func (c *fileCursor) take(limit int) (taken block, err error) {
	if c.rest.lines == 0 {
		if c.rest, err = c.reader.next(); err != nil {
			if errors.Is(err, io.EOF) && c.until != nil && c.at != *c.until {
				err = c.endedBefore(*c.until)
			}
			return block{}, err
		}
	}
	taken, c.rest = c.rest.cut(limit)
	c.at.advance(taken.text)
	c.at.Lines += int64(taken.lines)
	if c.until != nil && c.at.Bytes == c.until.Bytes && c.at != *c.until {
		return block{}, c.changed(*c.until)
	}
	return taken, nil
}

func (c *fileCursor) endedBefore(read filePosition) error {
	if !errors.Is(c.reader.err, io.EOF) {
		return c.reader.err
	}
	return fmt.Errorf("%s is shorter than the %d bytes of text that were read from it: restore the file, or start the job afresh",
		c.path, read.Bytes)
}

func (c *fileCursor) changed(read filePosition) error {
	return fmt.Errorf("%s has changed since it was read, at or before line %d: restore the file, or start the job afresh",
		c.path, read.Lines)
}
