package main

import (
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gotrident/go-trident/trident"
)

func TestProgress(t *testing.T) {
	for name, c := range map[string]struct {
		gaps []int // before each batch, in milliseconds
		want string
	}{
		"a short run shows none": {[]int{100, 100}, ""},
		"a long run shows it at a pace, and wipes it": {
			[]int{300, 200, 10, 200}, "\r20 lines counted in 2 batches\r40 lines counted in 4 batches\r\x1b[K",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var terminal strings.Builder
				p := newProgress(os.Stderr)
				p.out = &terminal
				for i, gap := range c.gaps {
					time.Sleep(time.Duration(gap) * time.Millisecond)
					p.add(trident.Batch{TxID: int64(i + 1), Records: 10})
				}
				p.end()
				if diff := cmp.Diff(c.want, terminal.String()); diff != "" {
					t.Error(diff)
				}
			})
		})
	}
}

func TestProgressStaysOutOfAFile(t *testing.T) {
	file, err := os.CreateTemp(t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if newProgress(file).out != io.Discard {
		t.Error("it would write to a file")
	}
}
