package kafkawire

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pierrec/lz4/v4"
)

func lz4Frame(t testing.TB, plain []byte, options ...lz4.Option) []byte {
	var packed bytes.Buffer
	w := lz4.NewWriter(&packed)
	err := w.Apply(options...)
	if err == nil {
		_, err = w.Write(plain)
	}
	if err = errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

// linked has a stored block, and one that copies it and adds "vwxyz". The library cannot write linked blocks.
const linked = "\x04\x22\x4d\x18\x40\x40\xc0" + "\x08\x00\x00\x80abcdefgh" + "\x09\x00\x00\x00\x04\x08\x00\x50vwxyz" + "\x00\x00\x00\x00"

func TestLZ4Frames(t *testing.T) {
	plain := make([]byte, 300<<10)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(plain[:100<<10]) // This part is stored, and the rest shrinks 200 times.
	small := lz4.BlockSizeOption(lz4.Block64Kb)
	for name, c := range map[string]struct{ packed, want []byte }{
		"one block":    {lz4Frame(t, plain[90<<10:]), plain[90<<10:]},
		"no checksum":  {lz4Frame(t, plain, small, lz4.ChecksumOption(false)), plain},
		"every option": {lz4Frame(t, plain, small, lz4.BlockChecksumOption(true), lz4.SizeOption(uint64(len(plain)))), plain},
		"two frames":   {slices.Concat(lz4Frame(t, plain[:9]), lz4Frame(t, plain[9:])), plain},
		"linked":       {[]byte(linked), []byte("abcdefghabcdefghvwxyz")},
	} {
		d := &Decoder{Limit: len(c.want), plain: []byte("earlier")}
		if err := d.unframe(c.packed); err != nil || string(d.plain) != "earlier"+string(c.want) {
			t.Errorf("%s: got %d bytes and %v", name, len(d.plain), err)
		}
		if err := (&Decoder{Limit: len(c.want) - 1}).unframe(c.packed); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s, past the limit: got %v", name, err)
		}
		if err := d.unframe(c.packed[:len(c.packed)-1]); !errors.Is(err, errLZ4) {
			t.Errorf("%s, cut short: got %v", name, err)
		}
	}
	// A block must not reach into the records of the batch before.
	if err := (&Decoder{Limit: 99, plain: []byte("abcdefgh")}).unframe([]byte(linked[:7] + linked[19:])); !errors.Is(err, errLZ4) {
		t.Errorf("a block that refers to nothing: got %v", err)
	}
}

func FuzzLZ4AgreesWithItsLibrary(f *testing.F) {
	f.Add([]byte(linked))
	f.Add(lz4Frame(f, bytes.Repeat([]byte("compressible "), 9), lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false)))
	f.Fuzz(func(t *testing.T, packed []byte) {
		d := &Decoder{Limit: 1 << 20}
		if d.unframe(packed) != nil {
			return
		}
		// The library also refuses a wrong checksum.
		if want, err := io.ReadAll(lz4.NewReader(bytes.NewReader(packed))); err == nil && !bytes.Equal(d.plain, want) {
			t.Fatalf("got %q, want %q", d.plain, want)
		}
	})
}
