package ledger

import (
	"cmp"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/gotrident/go-trident/tuple"
)

// fieldsOf gives the text of an old key's fields, or nil if the key is not for this state.
func (s *State) fieldsOf(old string) (fields []string, err error) {
	if s.Inherit.Key != nil {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("Inheritance.Key panicked: %v", cause)
			}
		}()
		return s.Inherit.Key(old), nil
	}
	// storm-redis puts a topology's ungrouped value among its groups.
	global := old == "$REDIS-MAP-STATE-GLOBAL" || old == "$GLOBAL$" && s.store.info.GlobalKey == ""
	switch n := len(s.shape.Key); {
	case global && n == 0:
		return []string{}, nil
	case s.heir.way == inPlace && n == 0:
		return nil, errRenameInPlace
	case s.heir.way == byCopy && (global || n == 0):
		return nil, nil
	case n == 1:
		return []string{old}, nil
	}
	return strings.Split(old, ":"), nil
}

// keyOf gives the name that the job's batches will use for a key with those fields.
func (s *State) keyOf(fields []string) (string, error) {
	if len(fields) != len(s.shape.Key) {
		return "", fmt.Errorf("it has %d fields, and the state's key has %d: set Inheritance.From, and cut it up or leave it out with Inheritance.Key",
			len(fields), len(s.shape.Key))
	}
	if len(fields) == 0 {
		return cmp.Or(s.store.info.GlobalKey, "$GLOBAL$"), nil
	}
	var key []byte
	for i, text := range fields {
		field := s.shape.Key[i]
		if ours, ok := canonical(text, field.Format); !ok || ours != text {
			return "", fmt.Errorf("the job would never write its %s field %q as %.60q: set Inheritance.From, and mend it or leave it out with Inheritance.Key",
				field.Format, field.Name, text)
		}
		if i > 0 {
			key = append(key, ':')
		}
		for _, b := range []byte(text) {
			if b == ':' || b == '\\' {
				key = append(key, '\\')
			}
			key = append(key, b)
		}
	}
	return string(key), nil
}

// canonical gives a key field as a batch writes it. Java writes the number 1 as "1.0", which no batch would find.
func canonical(text, format string) (_ string, ok bool) {
	switch format {
	case "integer":
		if n, err := strconv.ParseUint(text, 10, 64); err == nil {
			return strconv.FormatUint(n, 10), true
		}
		n, err := strconv.ParseInt(text, 10, 64)
		return strconv.FormatInt(n, 10), err == nil
	case "number":
		column := tuple.NewColumn(reflect.TypeFor[float64]())
		if column.AppendParsed(text) != nil {
			return "", false
		}
		written, err := column.AppendValue(nil, 0)
		return string(written), err == nil
	case "boolean":
		return text, text == "true" || text == "false"
	}
	return text, true
}
