package drpc

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

// everyType is a field of each type that Thrift has.
const everyType = "020009 01  030009 7f  040009 3ff0000000000000  060009 0001  080009 00000001" +
	"0a0009 0000000000000001  0b0009 00000002 6869  0c0009 080001 00000005 00" +
	"0d0009 0b08 00000001 00000001 6b 00000002  0e0009 06 00000002 0001 0002" +
	"0f0009 0c 00000002 00 00  100009 000102030405060708090a0b0c0d0e0f"

func nested(depth int) string { return strings.Repeat("0c0009", depth) + strings.Repeat("00", depth) }

func TestDecodeCall(t *testing.T) {
	for name, tc := range map[string]struct {
		message string
		want    call
	}{
		"old header":           {"00000007 65786563757465 01 00000001" + functionF + argsA + "00", call{function: "f", args: "a"}},
		"fields reversed":      {callHeader + argsA + functionF + "00", call{function: "f", args: "a"}},
		"null arguments":       {callHeader + functionF + "00", call{function: "f", args: ""}},
		"known id, other type": {callHeader + functionF + "080002 00000001 00", call{function: "f", args: ""}},
		"unknown fields":       {callHeader + functionF + everyType + argsA + "00", call{function: "f", args: "a"}},
		"deepest nesting":      {callHeader + nested(64) + functionF + argsA + "00", call{function: "f", args: "a"}},
	} {
		h, got, refused := decodeCall(unhex(tc.message))
		if refused != nil || got != tc.want || h != (header{kindCall, "execute", 1}) {
			t.Errorf("%s: got %v, %+v, %v; want %+v", name, h, got, refused, tc.want)
		}
	}
}

func TestDecodeCallRefuses(t *testing.T) {
	for name, tc := range map[string]struct {
		message string
		code    uint32
		text    string
	}{
		"empty":            {"", 7, "end of its frame"},
		"compact protocol": {"8221 01 07 65786563757465 00", 7, "version 0x8221"},
		"long method":      {"80010001 00000101" + strings.Repeat("61", 257) + "00000001 00", 7, "257 bytes"},
		"negative length":  {callHeader + "0b0001 ffffffff 00", 7, "end of its frame"},
		"false count":      {callHeader + "0f0009 02 7fffffff 00", 7, "end of its frame"},
		"list of nothing":  {callHeader + "0f0009 00 7fffffff 00", 7, "unknown value type 0"},
		"unknown type":     {callHeader + "630009 00", 7, "unknown value type 99"},
		"deep structs":     {callHeader + nested(65) + "00", 7, "more than 64 deep"},
		"deep lists":       {callHeader + "0f0009" + strings.Repeat("0f00000001", 100_000), 7, "more than 64 deep"},
		"deep maps":        {callHeader + "0d0009" + strings.Repeat("0d0d00000001", 100_000), 7, "more than 64 deep"},
		"bytes after":      {callHeader + "00 0000", 7, "2 bytes follow"},
		"a reply":          {replyHeader + "00", 2, "type 2"},
		"another method":   {"80010001 00000001 78 00000001 00", 1, `"x"`},
	} {
		_, _, got := decodeCall(unhex(tc.message))
		if got == nil || got.code != tc.code || !strings.Contains(got.text, tc.text) {
			t.Errorf("%s: got %v, want code %d with %q", name, got, tc.code, tc.text)
		}
	}
}

func TestEveryTruncationIsAnError(t *testing.T) {
	message := unhex(callHeader + functionF + everyType + argsA + "00")
	for n := range message {
		if _, _, refused := decodeCall(message[:n]); refused == nil {
			t.Errorf("accepted the first %d bytes of a call", n)
		}
	}
	message = unhex(capturedFailure)[lengthSize:]
	for n := range message {
		if _, err := decodeReply(message[:n], 1); err == nil {
			t.Errorf("accepted the first %d bytes of a reply", n)
		}
	}
}

func TestEncodeFailure(t *testing.T) {
	for typ, want := range map[ErrorType]string{
		InternalError:  "0c0001 0b0001 00000001 78 080002 00000000 00 00",
		ServerShutdown: "0c0001 0b0001 00000001 78 080002 00000001 00 00",
		ServerTimeout:  "0c0001 0b0001 00000001 78 080002 00000002 00 00",
		FailedRequest:  "0c0001 0b0001 00000001 78 080002 00000003 00 00",
		Unauthorized:   "0c0002 0b0001 00000001 78 00 00",
		ErrorType(9):   "0c0001 0b0001 00000001 78 080002 00000000 00 00",
	} {
		if diff := cmp.Diff(framed(replyHeader+want), encodeReply(1, reply{failure: &Error{typ, "x"}})); diff != "" {
			t.Errorf("%v (-want +got):\n%s", typ, diff)
		}
	}
}

func TestLongErrorIsCutToValidText(t *testing.T) {
	frame := encodeReply(1, reply{failure: &Error{FailedRequest, strings.Repeat("€", maxFrame)}})
	r, err := decodeReply(frame[lengthSize:], 1)
	if err != nil {
		t.Fatal(err)
	}
	if text := r.failure.Message; len(text) > 9000 || !utf8.ValidString(text) || !strings.HasPrefix(text, "€€") {
		t.Errorf("got %d bytes, valid: %t", len(text), utf8.ValidString(text))
	}
}

// FuzzDecode checks that any input is either refused, in a frame that can be
// read, or means something that survives being written and read again.
func FuzzDecode(f *testing.F) {
	for _, frame := range []string{capturedCall, capturedResult, capturedFailure} {
		f.Add(unhex(frame)[lengthSize:])
	}
	f.Add(unhex(callHeader + everyType + nested(64) + "00"))
	f.Add(unhex("00000007 65786563757465 01 00000001 00"))
	f.Add(unhex(exceptionHeader + "0b0001 00000001 78 080002 00000001 00"))
	f.Add(encodeCall(1, call{"f", "a", true})[lengthSize:])
	f.Add(encodeReply(1, reply{result: "x", commits: []Commit{{"a", 1, 2}, {"", -1, -2}}})[lengthSize:])
	f.Add(unhex(replyHeader + "0b0000 00000000 0f0064 08 00000001 00000001 00"))
	f.Fuzz(func(t *testing.T, message []byte) {
		if len(message) > maxCall {
			return
		}
		reread := func(frame []byte) []byte {
			message, err := readFrame(bytes.NewReader(frame))
			if err != nil {
				t.Fatal(err)
			}
			return message
		}
		if h, c, refused := decodeCall(message); refused != nil {
			_, err := decodeReply(reread(encodeRefusal(h, refused)), h.seq)
			wantError(t, err, FailedRequest, refused.text)
		} else if h2, c2, refused := decodeCall(reread(encodeCall(h.seq, c))); h2 != h || c2 != c || refused != nil {
			t.Errorf("call %v %+v came back as %v %+v, %v", h, c, h2, c2, refused)
		}
		if r, err := decodeReply(message, 1); err == nil {
			r2, err := decodeReply(reread(encodeReply(1, r)), 1)
			if r.failure != nil && r2.failure != nil {
				r.failure.Message = r2.failure.Message // text may be cut or repaired
			}
			if diff := cmp.Diff(r, r2, cmp.AllowUnexported(reply{})); diff != "" || err != nil {
				t.Errorf("reply changed: %v\n%s", err, diff)
			}
		}
	})
}
