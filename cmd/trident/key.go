package main

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/tuple"
)

type keyJSON struct {
	Key string `json:"key"`
	// Bytes has a key that is not UTF-8, which JSON's strings cannot hold.
	Bytes []byte `json:"key_base64,omitempty"`
}

func newKeyJSON(key string) keyJSON {
	if utf8.ValidString(key) {
		return keyJSON{Key: key}
	}
	return keyJSON{key, []byte(key)}
}

func keyHeading(state *ledger.Stored) string {
	if len(state.Shape.Key) == 0 {
		return "KEY"
	}
	names := make([]string, len(state.Shape.Key))
	for i, field := range state.Shape.Key {
		names[i] = field.Name
	}
	return harmless(strings.ToUpper(strings.Join(names, ":")))
}

// parseKeys refuses a key that the job cannot have written, since setting it would correct nothing.
func parseKeys(state *ledger.Stored, keys []string) ([]string, error) {
	fields := state.Shape.Key
	switch global := []string{state.GlobalKey()}; {
	case len(fields) == 0 && (len(keys) == 0 || slices.Equal(keys, global)):
		return global, nil
	case len(fields) == 0:
		return nil, misuse("state %q is not grouped, so give no key", state.Name)
	case len(keys) == 0:
		return nil, misuse("state %q is grouped, so give a key: %s", state.Name, keyHeading(state))
	}
	for _, key := range keys {
		if err := checkKey(fields, key); err != nil {
			return nil, misuse(`state %q has keys like %s, with \: for a colon and \\ for a backslash within a field: %w`, state.Name, keyHeading(state), err)
		}
	}
	return keys, nil
}

func checkKey(fields []ledger.KeyField, key string) error {
	texts := make([]*tuple.Column, len(fields))
	for i := range texts {
		texts[i] = tuple.NewColumn(reflect.TypeFor[string]())
	}
	if err := tuple.ParseKey(key, texts); err != nil {
		return err
	}
	for i, field := range fields {
		types := map[string][]reflect.Type{
			"integer": {reflect.TypeFor[int64](), reflect.TypeFor[uint64]()},
			"number":  {reflect.TypeFor[float64](), reflect.TypeFor[float32]()},
			"boolean": {reflect.TypeFor[bool]()},
		}[field.Format]
		if types == nil || texts[i].IsNull(0) {
			continue
		}
		text := tuple.Values[string](texts[i])[0]
		if !slices.ContainsFunc(types, func(t reflect.Type) bool { return writtenAs(t, text) }) {
			return fmt.Errorf("%s is %q, which is no %s in its shortest form", field.Name, text, field.Format)
		}
	}
	return nil
}

// writtenAs reports whether some value of the type has that text.
func writtenAs(t reflect.Type, text string) bool {
	column := tuple.NewColumn(t)
	if column.AppendParsed(text) != nil {
		return false
	}
	written, err := column.AppendValue(nil, 0)
	return err == nil && string(written) == text
}
