package spouts

import (
	"bytes"
	"fmt"
	"strings"
	"unsafe"

	"github.com/gotrident/go-trident/tuple"
)

// A block is a run of whole lines of the named input. Only the input's last line may lack its newline.
type block struct {
	name  string
	text  []byte
	lines int
}

func (b block) records() int { return b.lines }

func (b block) bytes() int { return len(b.text) }

func (b block) split(n int) (head, tail run) { return b.cut(n) }

func (b block) cut(n int) (head, tail block) {
	if n >= b.lines {
		return b, block{}
	}
	end := 0
	for range n {
		end += bytes.IndexByte(b.text[end:], '\n') + 1
	}
	return block{b.name, b.text[:end], n}, block{b.name, b.text[end:], b.lines - n}
}

// emit writes strings that point into the block.
func (b block) emit(out *Emitter, before int64) error {
	text := unsafe.String(unsafe.SliceData(b.text), len(b.text))
	first := 0
	place := func(row int) string { return fmt.Sprintf("%s:%d", b.name, before+int64(first+row)+1) }
	for ; first < b.lines; first += ChunkRows {
		rows := min(ChunkRows, b.lines-first)
		if column := out.Columns[0]; column != nil {
			lines := tuple.Extend[string](column, rows)
			for row := range lines {
				line := text
				if end := strings.IndexByte(text, '\n'); end >= 0 {
					line, text = text[:end], text[end+1:]
				}
				lines[row] = strings.TrimSuffix(line, "\r")
			}
		}
		if err := out.Flush(rows, place); err != nil {
			return err
		}
	}
	return nil
}
