package drpc

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"testing"
)

func TestReadFrameAllocatesOnlyForWhatArrives(t *testing.T) {
	for input, want := range map[string]error{
		"":              io.EOF,
		"0000":          io.ErrUnexpectedEOF,
		"00100000 0102": io.ErrUnexpectedEOF,
		"00100001":      errFrameTooLarge,
		"7fffffff":      errFrameTooLarge,
		"ffffffff":      errFrameTooLarge,
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := readFrame(bytes.NewReader(unhex(input)))
		runtime.ReadMemStats(&after)
		if !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", input, err, want)
		}
		if spent := after.TotalAlloc - before.TotalAlloc; spent > maxFrame/8 {
			t.Errorf("%q: allocated %d bytes", input, spent)
		}
	}
}
