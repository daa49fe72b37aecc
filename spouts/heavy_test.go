//go:build integration

package spouts_test

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/spouts/spouttest"
)

// These need no server, but too much time or memory for the quick tests.

func TestRetriesFromMemoryWithMoreSeeds(t *testing.T) { retryFromMemory(t, quickSeeds, 200) }

func TestTheExampleConforms(t *testing.T) {
	spouttest.Run(t, spouttest.Subject{
		Load: func(t *testing.T, records []string) func() spouts.Spout {
			tills := Tills{}
			for _, record := range records {
				tills["east"] = append(tills["east"], Sale{record})
			}
			return func() spouts.Spout { return spouts.Partitioned("tills", tills) }
		},
	})
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func TestLineLimit(t *testing.T) {
	text := io.MultiReader(io.LimitReader(zeros{}, 64<<20), strings.NewReader("\r"), strings.NewReader("\n"), zeros{})
	source := mustOpen(t, spouts.Lines(line, "stdin", text), nil).source
	if piece, err := source.Next(t.Context(), noLimit); err != nil || piece.Records != 1 {
		t.Fatalf("a line at the limit gave %d records and %v", piece.Records, err)
	}
	for range 2 {
		_, err := source.Next(t.Context(), noLimit)
		failsWith(t, err, "stdin:2", "longer than 64 MiB")
	}
}

func TestFilesNamesALineThatIsTooLong(t *testing.T) {
	path := write(t, "", "a\nb\n")
	if err := os.Truncate(path, 4+64<<20+1); err != nil {
		t.Fatal(err)
	}
	d, err := read(t, spouts.Files(line, path), nil, nil)
	failsWith(t, err, path+":3", "longer than 64 MiB")
	_, err = read(t, spouts.Files(line, path), d.at, nil)
	failsWith(t, err, path+":3")
}
