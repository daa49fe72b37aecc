package ops_test

import (
	"errors"
	"io"
	"testing"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

func TestDecode(t *testing.T) {
	type frame struct {
		Kind byte
		Body string
	}
	decode := func(data []byte) (frame, error) {
		if len(data) == 0 {
			return frame{}, io.ErrUnexpectedEOF
		}
		return frame{data[0], string(data[1:])}, nil
	}
	fn := ops.Decode(tuple.Field[[]byte]("value"), decode)
	wantSame(t, "the declaration", "Decode (value []byte) 1:1 (kind uint8, body string)", declaration(fn))
	newWorker(t, fn).want(single([]byte("\x07hi")), rows{{byte(7), "hi"}})

	w, in := newWorker(t, ops.Decode(tuple.Field[string]("value"), decode), "kind"), single("xa", "", "xb")
	if err := w.run(in); !errors.Is(err, ops.ErrBadRecord) || !errors.Is(err, io.ErrUnexpectedEOF) || w.call.Row != 1 {
		t.Errorf("got %v at row %d", err, w.call.Row)
	}
	var skipped []int
	w.call.Skip = func(row int, _ error) { skipped = append(skipped, row) }
	w.want(in, single("a", "", "b"))
	wantSame(t, "rows skipped in two calls", []int{1, 1}, skipped)
}
