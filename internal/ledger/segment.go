package ledger

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/gotrident/go-trident/internal/keytable"
	"github.com/gotrident/go-trident/states"
)

// A segment is the part of an undo list that one write added: the keys that it put. It describes their states too,
// so that it can be undone after they have left the topology.
//
// It is a list of strings, each after its length as a uvarint: the list's first stamp, and then for each state its
// space, kind, TTL in nanoseconds and number of keys, followed by each key and, if the state is transactional, what
// the key held before. Numbers are bare uvarints.
type segment struct {
	first stamp
	runs  []undoRun
}

// An undoRun is a segment's keys of one state.
type undoRun struct {
	state string
	kind  states.Kind
	ttl   time.Duration
	keys  []undoKey
}

type undoKey struct {
	name  string
	prior []byte // nil if the key was absent, or the state is not transactional
}

func appendText(dst []byte, text string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

// appendRun adds the changes of one state to a segment.
func appendRun(dst []byte, changes []change) []byte {
	state := changes[0].state
	dst = appendText(dst, state.space())
	for _, n := range [...]uint64{uint64(state.Kind), uint64(state.TTL), uint64(len(changes))} {
		dst = binary.AppendUvarint(dst, n)
	}
	for _, c := range changes {
		dst = appendText(dst, c.key())
		if state.Kind == states.Transactional {
			dst = appendText(dst, keytable.View(c.prior()))
		}
	}
	return dst
}

var errBadSegment = errors.New("it is cut short or was changed")

// parseSegment returns keys and values that point into data.
func parseSegment(data []byte) (segment, error) {
	r := segmentReader{data: data}
	s := segment{first: stamp(r.text())}
	for len(r.data) > 0 {
		run := undoRun{state: string(r.text()), kind: states.Kind(r.number()), ttl: time.Duration(r.number())}
		r.bad = r.bad || run.kind != states.Opaque && run.kind != states.Transactional
		for n := r.number(); n > 0 && !r.bad; n-- {
			key := undoKey{name: keytable.View(r.text())}
			if run.kind == states.Transactional {
				key.prior = r.text()
			}
			run.keys = append(run.keys, key)
		}
		s.runs = append(s.runs, run)
	}
	if r.bad {
		return segment{}, errBadSegment
	}
	return s, nil
}

type segmentReader struct {
	data []byte
	bad  bool
}

func (r *segmentReader) number() uint64 {
	n, size := binary.Uvarint(r.data)
	if size <= 0 {
		r.data, r.bad = nil, true
		return 0
	}
	r.data = r.data[size:]
	return n
}

// text gives nil for an empty string.
func (r *segmentReader) text() (text []byte) {
	if n := r.number(); n > uint64(len(r.data)) {
		r.data, r.bad = nil, true
	} else if n > 0 {
		text, r.data = r.data[:n], r.data[n:]
	}
	return text
}
