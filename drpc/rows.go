package drpc

import (
	"context"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
)

// Query calls a function of h, which may be a [*Client] or a job in this process, and decodes the result with [Rows].
func Query[T any](ctx context.Context, h Handler, function, args string) ([]T, error) {
	result, err := h.Execute(ctx, function, args)
	if err != nil {
		return nil, err
	}
	return Rows[T](result)
}

// Rows decodes a topology's result, a JSON array of rows. Rows carry no names, so a struct's exported fields take a
// row's values in order. Any other T, or a struct that decodes itself as [time.Time] does, takes a row's only value.
// So does a struct of several fields where that value is an object, as a state of structs gives. Null gives the zero
// value: use a pointer to tell the two apart.
func Rows[T any](result string) ([]T, error) {
	var rows [][]json.RawMessage
	if err := json.Unmarshal([]byte(result), &rows); err != nil {
		return nil, fmt.Errorf("drpc: the result %.40q is no JSON array of rows: %w", result, err)
	}
	typ := reflect.TypeFor[T]()
	fields := placesOf(typ)
	decoded := make([]T, len(rows))
	for i, row := range rows {
		places := fields
		if len(fields) > 1 && len(row) == 1 && (row[0][0] == '{' || string(row[0]) == "null") {
			places = []int{-1}
		}
		if len(row) != len(places) {
			return nil, fmt.Errorf("drpc: row %d has %d values, and %v takes %d; use a struct with an exported field for each value, in order",
				i, len(row), typ, len(places))
		}
		for j, value := range row {
			target := reflect.ValueOf(&decoded[i]).Elem()
			if places[j] >= 0 {
				target = target.Field(places[j])
			}
			if err := json.Unmarshal(value, target.Addr().Interface()); err != nil {
				return nil, fmt.Errorf("drpc: value %d of row %d does not fit %v: %w", j, i, typ, err)
			}
		}
	}
	return decoded, nil
}

// placesOf gives the field for each value of a row, where -1 is the whole of typ.
func placesOf(typ reflect.Type) (places []int) {
	pointer := reflect.PointerTo(typ)
	if typ.Kind() != reflect.Struct || pointer.Implements(reflect.TypeFor[json.Unmarshaler]()) ||
		pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		return []int{-1}
	}
	for i := range typ.NumField() {
		if typ.Field(i).IsExported() {
			places = append(places, i)
		}
	}
	return places
}
