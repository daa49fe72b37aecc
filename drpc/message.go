package drpc

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// method is the one method of Storm's DistributedRPC service.
const method = "execute"

// The ids of the fields of a call, of a reply, and of every kind of exception.
const (
	idFunction = 1
	idArgs     = 2

	idResult       = 0
	idFailure      = 1
	idUnauthorized = 2

	idMessage = 1
	idCode    = 2

	// idCommits is ours: in a call a flag that asks for them, and in its reply a list. Storm skips the flag, and its
	// clients never ask.
	idCommits = 100
	idLane    = 1
	idTxID    = 2
	idAge     = 3
)

// The codes of Thrift's own TApplicationException.
const (
	codeUnknownMethod      = 1
	codeInvalidMessageType = 2
	codeInternalError      = 6
	codeProtocolError      = 7
)

// MaxResult is the size in bytes of the largest result, which is what a frame has left for one.
const MaxResult = maxFrame - 27

const (
	// maxCall is what a frame has left for a function's name and its arguments.
	maxCall = maxFrame - 34
	// citeSize is what a call spends on asking for the commits.
	citeSize = 4
	// maxErrorText keeps an error that quotes its arguments within a frame.
	maxErrorText = 8 << 10
)

// call is a request to execute a function.
type call struct {
	function, args string
	cite           bool // the caller wants the commits
}

// reply is a result, or the failure that took its place.
type reply struct {
	result  string
	commits []Commit
	failure *Error
}

// refusal is a TApplicationException: the message never reached a handler.
type refusal struct {
	code uint32
	text string
}

func encodeCall(seq uint32, c call) []byte {
	e := newEncoder(header{kindCall, method, seq}, len(c.function)+len(c.args))
	e.field(field{typeString, idFunction})
	e.text(c.function)
	e.field(field{typeString, idArgs})
	e.text(c.args)
	if c.cite {
		e.field(field{typeBool, idCommits})
		e.u8(1)
	}
	return e.frame()
}

// decodeCall returns a call, or why it is refused, and the header to answer.
// An absent field, which is how Java sends null, is the empty string.
func decodeCall(message []byte) (header, call, *refusal) {
	d := decoder{rest: message}
	h := d.header()
	if d.err != nil {
		h = header{method: method}
	}
	var c call
	for f := range d.fields() {
		switch f {
		case field{typeString, idFunction}:
			c.function = d.text()
		case field{typeString, idArgs}:
			c.args = d.text()
		case field{typeBool, idCommits}:
			c.cite = d.u8() != 0
		default:
			d.skip(f.typ)
		}
	}
	switch err := d.finish(); {
	case err != nil:
		return h, call{}, &refusal{codeProtocolError, err.Error()}
	case h.kind != kindCall:
		return h, call{}, &refusal{codeInvalidMessageType, fmt.Sprintf("message type %d is not served; send a call, type %d", h.kind, kindCall)}
	case h.method != method:
		return h, call{}, &refusal{codeUnknownMethod, fmt.Sprintf("unknown method %q; DistributedRPC has only %q", h.method, method)}
	}
	return h, c, nil
}

// encodeReply always gives a frame within the limit.
func encodeReply(seq uint32, r reply) []byte {
	e := newEncoder(header{kindReply, method, seq}, len(r.result))
	switch {
	case r.failure == nil:
		e.field(field{typeString, idResult})
		e.text(r.result)
		encodeCommits(e, r.commits)
		if over := len(e.buf) + 1 - lengthSize - maxFrame; over > 0 {
			return encodeReply(seq, reply{failure: resultTooLarge(len(r.result), len(r.result)-over)})
		}
	case r.failure.Type == Unauthorized:
		e.field(field{typeStruct, idUnauthorized})
		encodeErrorText(e, r.failure.Message)
		e.stop()
	default:
		e.field(field{typeStruct, idFailure})
		encodeErrorText(e, r.failure.Message)
		e.field(field{typeI32, idCode})
		e.u32(uint32(stormType(r.failure.Type)))
		e.stop()
	}
	return e.frame()
}

func resultTooLarge(size, limit int) *Error {
	return errorf(FailedRequest, "the result is %d bytes, and the limit is %d; ask for less in one call", size, limit)
}

func encodeCommits(e *encoder, commits []Commit) {
	if len(commits) == 0 {
		return
	}
	e.field(field{typeList, idCommits})
	e.u8(typeStruct)
	e.u32(uint32(len(commits)))
	for _, c := range commits {
		e.field(field{typeString, idLane})
		e.text(c.Lane)
		e.field(field{typeI64, idTxID})
		e.i64(c.TxID)
		e.field(field{typeI64, idAge})
		e.i64(int64(c.Age))
		e.stop()
	}
}

// decodeCommits keeps only entries with a txid, so that a byte of input cannot cost a whole Commit.
func decodeCommits(d *decoder) (commits []Commit) {
	if typ := d.u8(); typ != typeStruct {
		d.skipElements([]byte{typ}, 2)
		return nil
	}
	for n := d.u32(); n > 0 && d.err == nil; n-- {
		var c Commit
		numbered := false
		for f := range d.fields() {
			switch f {
			case field{typeString, idLane}:
				c.Lane = d.text()
			case field{typeI64, idTxID}:
				c.TxID, numbered = d.i64(), true
			case field{typeI64, idAge}:
				c.Age = time.Duration(d.i64())
			default:
				d.skip(f.typ)
			}
		}
		if numbered {
			commits = append(commits, c)
		}
	}
	return commits
}

func encodeRefusal(to header, r *refusal) []byte {
	e := newEncoder(header{kindException, to.method, to.seq}, len(r.text))
	encodeErrorText(e, r.text)
	e.field(field{typeI32, idCode})
	e.u32(r.code)
	return e.frame()
}

func encodeErrorText(e *encoder, text string) {
	e.field(field{typeString, idMessage})
	e.text(errorText(text))
}

// errorText is valid UTF-8, because other languages' clients would otherwise
// raise a decoding error in place of this one.
func errorText(text string) string {
	if len(text) > maxErrorText {
		text = text[:maxErrorText] + "..."
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// stormType maps a type that Storm's enum lacks to one that it has.
func stormType(t ErrorType) ErrorType {
	if t < InternalError || t > FailedRequest {
		return InternalError
	}
	return t
}

// decodeReply reads the answer to call seq. After an error, a refusal included,
// the connection is of no further use.
func decodeReply(message []byte, seq uint32) (reply, error) {
	d := decoder{rest: message}
	h := d.header()
	if h.kind == kindException {
		// A server may refuse before it has read a sequence id to repeat.
		return reply{}, decodeRefusal(&d)
	}
	var r *reply
	var commits []Commit
	for f := range d.fields() {
		switch f {
		case field{typeString, idResult}:
			r = &reply{result: d.text()}
		case field{typeList, idCommits}:
			commits = decodeCommits(&d)
		case field{typeStruct, idFailure}:
			text, code := decodeException(&d)
			r = &reply{failure: &Error{stormType(ErrorType(code)), text}}
		case field{typeStruct, idUnauthorized}:
			text, _ := decodeException(&d)
			r = &reply{failure: &Error{Unauthorized, text}}
		default:
			d.skip(f.typ)
		}
	}
	switch err := d.finish(); {
	case err != nil:
		return reply{}, err
	case h != header{kindReply, method, seq}:
		return reply{}, fmt.Errorf("got message %d of type %d for %q, not the reply to call %d", h.seq, h.kind, h.method, seq)
	case r == nil:
		return reply{}, errors.New("the reply holds neither a result nor an error")
	case r.failure == nil:
		r.commits = commits
	}
	return *r, nil
}

func decodeRefusal(d *decoder) error {
	text, code := decodeException(d)
	if err := d.finish(); err != nil {
		return err
	}
	switch code {
	case codeUnknownMethod, codeInvalidMessageType, codeProtocolError:
		return &Error{FailedRequest, text}
	}
	return &Error{InternalError, text}
}

func decodeException(d *decoder) (text string, code uint32) {
	for f := range d.fields() {
		switch f {
		case field{typeString, idMessage}:
			text = d.text()
		case field{typeI32, idCode}:
			code = d.u32()
		default:
			d.skip(f.typ)
		}
	}
	return text, code
}
