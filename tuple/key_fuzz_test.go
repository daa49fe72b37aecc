package tuple

import (
	"reflect"
	"testing"
	"time"
)

// A key that is refused adds no row. One that is accepted is written back as a key that stays the same, and a key of
// strings as itself.
func FuzzParseKey(f *testing.F) {
	for _, seed := range []string{"", ":", `a\:b:\\`, `\N:\\N`, `a:\`, `\x:`, "-0:1e400:true", "+7:NaN:1", `2026-01-02T03\:04\:05+01\:00`, `0000-01-01T00\:00\:00+01\:00`} {
		f.Add(seed)
	}
	text := reflect.TypeFor[string]()
	f.Fuzz(func(t *testing.T, key string) {
		for i, types := range [][]reflect.Type{
			{text}, {text, reflect.TypeFor[[]byte]()},
			{reflect.TypeFor[int8](), reflect.TypeFor[float32](), reflect.TypeFor[bool]()}, {reflect.TypeFor[time.Time]()},
		} {
			var columns []*Column
			for _, typ := range types {
				columns = append(columns, NewColumn(typ))
			}
			err := ParseKey(key, columns)
			for _, column := range columns {
				if column.Len() > 1 || (column.Len() == 1) != (err == nil) {
					t.Fatalf("%v: %q gave %d rows, with the error %v", types, key, column.Len(), err)
				}
			}
			if err != nil {
				continue
			}
			first, err := AppendKey(nil, columns, 0)
			if i < 2 && string(first) != key {
				t.Fatalf("%v: %q came back as %q, with the error %v", types, key, first, err)
			}
			if err != nil {
				continue // In UTC, a time may leave the years that have a text.
			}
			if err := ParseKey(string(first), columns); err != nil {
				t.Fatalf("%v: %q came back as %q: %v", types, key, first, err)
			}
			if second, err := AppendKey(nil, columns, 1); err != nil || string(second) != string(first) {
				t.Fatalf("%v: %q came back as %q, and then as %q with the error %v", types, key, first, second, err)
			}
		}
	})
}
