package exec

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/internal/rowcodec"
	"github.com/gotrident/go-trident/tuple"
)

// Topics outlive a version, so these bytes must not change.
const someHeader = "\x01\x01" + "\x08\x07\x06\x05\x04\x03\x02\x01" + "\x02\x00\x00\x00" + "\x00\x01\x00\x00" + "\xfe\xff\xff\xff\xff\xff\xff\xff"

func TestHeader(t *testing.T) {
	want, data := header{layout: 0x0102030405060708, sender: 2, rows: 256, mark: -2, backlog: true}, make([]byte, headerSize)
	if want.put(data); string(data) != someHeader {
		t.Errorf("it is written as %q", data)
	}
	if got, err := parseHeader([]byte(someHeader + "rows")); got != want || err != nil {
		t.Errorf("it is read as %+v (%v)", got, err)
	}
	for _, bad := range []string{"", someHeader[:headerSize-1], "\x02" + someHeader[1:], "\x1b[2J is what another program has written"} {
		if _, err := parseHeader([]byte(bad)); !errors.Is(err, ledger.ErrIncompatible) || strings.Contains(err.Error(), "\x1b") {
			t.Errorf("%q gives %q", bad, err)
		}
	}
}

// receiveWords takes a message in a lane of layout 7 that has two senders, and gives the number of its rows.
func receiveWords(t *testing.T, message []byte) (int64, error) {
	schema := tuple.SchemaOf(tuple.Field[string]("word"))
	codec, err := rowcodec.New(schema, nil)
	if err != nil {
		t.Fatal(err)
	}
	r := &receive{worker: &worker{memory: new(memory)}, lane: &share{tag: 7, senders: 2, inlet: &wire{Codec: codec}}, out: schema.Columns()}
	err = r.read(message)
	return r.worker.emitted, err
}

func messageOf(h header, rows string) []byte {
	data := make([]byte, headerSize)
	h.put(data)
	return append(data, rows...)
}

func TestAMessageHoldsWhatItsHeaderSays(t *testing.T) {
	for _, c := range []struct {
		header  header
		rows    string
		want    int64
		refusal string
	}{
		{header{layout: 7, sender: 1, rows: 2}, "\x01a\x01b", 2, ""},
		{header{layout: 7, rows: 1000}, strings.Repeat("\x01a", 1000), 1000, ""},
		{header{layout: 8, sender: 9, rows: 1}, "of another layout", 0, ""},
		{header{layout: 7, sender: 2}, "", 0, "from sender 2"},
		{header{layout: 7, sender: 1 << 31}, "", 0, "from sender 2147483648"},
		{header{layout: 7, rows: 1 << 31}, "\x01a", 0, "cut short"},
		{header{layout: 7, rows: 1}, "\x01a\x01b", 0, "2 bytes behind its rows"},
	} {
		got, err := receiveWords(t, messageOf(c.header, c.rows))
		if got != c.want || errors.Is(err, ledger.ErrIncompatible) != (c.refusal != "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%+v gives %d rows and %v, want %d and %q", c.header, got, err, c.want, c.refusal)
		}
	}
}

func FuzzMessage(f *testing.F) {
	f.Add([]byte(someHeader))
	f.Add(messageOf(header{layout: 7, rows: 2}, "\x01a\x00"))
	f.Fuzz(func(t *testing.T, message []byte) {
		rows, err := receiveWords(t, message)
		if err != nil && !errors.Is(err, ledger.ErrIncompatible) || rows > int64(len(message)) {
			t.Errorf("it gives %d rows and %v", rows, err)
		}
		if h, err := parseHeader(message); err == nil && !bytes.Equal(messageOf(h, "")[2:], message[2:headerSize]) {
			t.Errorf("its header is read as %+v", h)
		}
	})
}
