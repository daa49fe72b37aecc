package drpc

import (
	"errors"
	"fmt"
	"strings"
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
)

// The codes of Thrift's own TApplicationException.
const (
	codeUnknownMethod      = 1
	codeInvalidMessageType = 2
	codeInternalError      = 6
	codeProtocolError      = 7
)

const (
	// maxCall is what a frame has left for a function's name and its arguments.
	maxCall = maxFrame - 34
	// maxResult is what a frame has left for a result.
	maxResult = maxFrame - 27
	// maxErrorText keeps an error that quotes its arguments within a frame.
	maxErrorText = 8 << 10
)

// call is a request to execute a function.
type call struct{ function, args string }

// reply is a result, or the failure that took its place.
type reply struct {
	result  string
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
	if len(r.result) > maxResult {
		r = reply{failure: errorf(FailedRequest, "the result is %d bytes, and the limit is %d; ask for less in one call", len(r.result), maxResult)}
	}
	e := newEncoder(header{kindReply, method, seq}, len(r.result))
	switch {
	case r.failure == nil:
		e.field(field{typeString, idResult})
		e.text(r.result)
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

func encodeRefusal(to header, r *refusal) []byte {
	e := newEncoder(header{kindException, to.method, to.seq}, len(r.text))
	encodeErrorText(e, r.text)
	e.field(field{typeI32, idCode})
	e.u32(r.code)
	return e.frame()
}

// encodeErrorText sends valid UTF-8, because other languages' clients would
// otherwise raise a decoding error in place of this one.
func encodeErrorText(e *encoder, text string) {
	if len(text) > maxErrorText {
		text = text[:maxErrorText] + "..."
	}
	e.field(field{typeString, idMessage})
	e.text(strings.ToValidUTF8(text, "\uFFFD"))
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
	for f := range d.fields() {
		switch f {
		case field{typeString, idResult}:
			r = &reply{result: d.text()}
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
