package states

import (
	"bytes"
	"fmt"
	"strconv"
)

// A Kind is what a state stores beside each value, and so what it does when a batch comes twice.
type Kind int

const (
	// NonTransactional stores the bare value, 5. A batch that comes twice is applied twice.
	NonTransactional Kind = iota
	// Transactional stores [txid,value]. A key that has had the batch is skipped.
	Transactional
	// Opaque stores [txid,value,previous]. A key that has had the batch is computed again from its previous value.
	Opaque
)

func (k Kind) String() string {
	if k < NonTransactional || k > Opaque {
		return "Kind(" + strconv.Itoa(int(k)) + ")"
	}
	return [...]string{"non-transactional", "transactional", "opaque"}[k]
}

// An Entry is what is stored under a key. Its values are JSON, and nil where there is none.
type Entry struct {
	// TxID is the batch that last wrote the key.
	TxID     int64
	Value    []byte
	Previous []byte
}

// Base says what batch txid must combine its own share with to get a key's new value, or that the key is done.
func (k Kind) Base(stored Entry, txid int64) (base []byte, done bool, err error) {
	switch {
	case k == NonTransactional || stored.TxID < txid:
		return stored.Value, false, nil
	case stored.TxID > txid:
		return nil, false, fmt.Errorf("it was written by txid %d, which is after the current one, %d", stored.TxID, txid)
	case k == Opaque:
		return stored.Previous, false, nil
	}
	return stored.Value, true, nil
}

// AppendEntry writes an entry as Storm does.
func (k Kind) AppendEntry(dst []byte, e Entry) []byte {
	if k == NonTransactional {
		return appendOrNull(dst, e.Value)
	}
	dst = strconv.AppendInt(append(dst, '['), e.TxID, 10)
	dst = appendOrNull(append(dst, ','), e.Value)
	if k == Opaque {
		dst = appendOrNull(append(dst, ','), e.Previous)
	}
	return append(dst, ']')
}

func appendOrNull(dst, value []byte) []byte {
	if value == nil {
		return append(dst, "null"...)
	}
	return append(dst, value...)
}

// ParseEntry reads a stored entry, ignoring any further elements. Nil, an absent key, is the zero entry. The values
// point into stored, and it is for the codec to check them.
func (k Kind) ParseEntry(stored []byte) (Entry, error) {
	if stored == nil {
		return Entry{}, nil
	}
	text := bytes.TrimSpace(stored)
	if k == NonTransactional && len(text) > 0 {
		return Entry{Value: nilIfNull(text)}, nil
	}
	var elements [3][]byte
	if n := splitArray(text, &elements); n >= 3 || n == 2 && k == Transactional {
		if txid, err := strconv.ParseInt(string(elements[0]), 10, 64); err == nil && txid >= 0 {
			e := Entry{TxID: txid, Value: nilIfNull(elements[1])}
			if k == Opaque {
				e.Previous = nilIfNull(elements[2])
			}
			return e, nil
		}
	}
	shape := map[Kind]string{NonTransactional: "a bare value", Transactional: "[txid,value]", Opaque: "[txid,value,previous]"}[k]
	if _, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		shape += ", so another program has written it, as INCRBY would"
	}
	return Entry{}, fmt.Errorf("it holds %.60q, but a state that is %v stores %s", stored, k, shape)
}

func nilIfNull(value []byte) []byte {
	if string(value) == "null" {
		return nil
	}
	return value
}

// splitArray finds the first elements of a JSON array, and returns how many it has, or 0 if text is no array.
func splitArray(text []byte, first *[3][]byte) (n int) {
	if len(text) == 0 || text[0] != '[' {
		return 0
	}
	start, depth, quoted := 1, 0, false
	for i := 1; i < len(text); i++ {
		switch b := text[i]; {
		case b == '"':
			quoted = !quoted
		case quoted:
			if b == '\\' {
				i++
			}
		case b == '[' || b == '{':
			depth++
		case depth > 0:
			if b == ']' || b == '}' {
				depth--
			}
		case b == ',' || b == ']':
			element := bytes.TrimSpace(text[start:i])
			if len(element) == 0 || b == ']' && i != len(text)-1 {
				return 0
			}
			if n < len(first) {
				first[n] = element
			}
			if n, start = n+1, i+1; b == ']' {
				return n
			}
		}
	}
	return 0
}
