package ops

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/gotrident/go-trident/internal/jsonscan"
	"github.com/gotrident/go-trident/tuple"
)

// JSON decodes the JSON object in a field, and gives an output for each [tuple.Member] of the struct T:
//
//	type Order struct {
//		ID       int64  `json:"order_id"`
//		City     string `path:"customer.address.city"`
//		Quantity int    `default:"1"`
//	}
//
// A member's key is its path tag, else the name in its json tag, else either its output's name or its Go name. Case
// is matched as in encoding/json. An absent key or a JSON null gives null, or the member's default.
//
// A number may stand in a string. Integers are exact: 1.0 and 1e3 fit one, and 1.5 does not. A [time.Time] is
// read as [ParseTime] reads it, in the unit that a tag such as unit:"ms" gives. Other types than those, strings and
// booleans, and types that unmarshal themselves, are left to encoding/json.
//
// The record is bad if any part of it is not JSON, or if a value that the topology reads does not fit its type or
// is not valid Unicode. docs/json.md has every rule.
func JSON[T any, S ~string | ~[]byte](in tuple.Field[S]) Function {
	f := Function{Name: "JSON", In: tuple.SchemaOf(in), Shape: OneToOne, Borrows: true}
	members, err := jsonMembers(reflect.TypeFor[T]())
	if err != nil {
		f.Err = err
		return f
	}
	for _, member := range members {
		f.Out = append(f.Out, tuple.Spec{Name: member.Name, Type: member.Type, Nullable: member.Default == nil})
	}
	f.New = func() Kernel {
		d := newJSONDecoder(string(in), members)
		return func(_ context.Context, call *Call) error {
			d.open(call)
			docs := tuple.Values[S](call.In[0])[:call.Rows]
			for row := range docs {
				call.Row = row
				// A slice starts as a string does, with its data and its length. The decoder only reads.
				doc := *(*string)(unsafe.Pointer(&docs[row]))
				if err := d.decode(unsafe.Slice(unsafe.StringData(doc), len(doc)), row); err != nil {
					if err := call.Reject(err); err != nil {
						return err
					}
				}
			}
			return nil
		}
	}
	return f
}

type jsonMember struct {
	tuple.Member
	paths  [][]string    // any of them gives the value
	quoted bool          // it has encoding/json's string option
	unit   time.Duration // of a time that is a number, or 0
}

func jsonMembers(t reflect.Type) ([]jsonMember, error) {
	plain, err := tuple.Members(t)
	if err != nil {
		return nil, err
	}
	members := make([]jsonMember, len(plain))
	for i, member := range plain {
		paths, err := jsonPaths(member)
		if err != nil {
			return nil, fmt.Errorf("%v: %s %w", t, member.Field.Name, err)
		}
		unit, err := unitOf(member)
		if err != nil {
			return nil, fmt.Errorf("%v: %s %w", t, member.Field.Name, err)
		}
		options := strings.Split(member.Field.Tag.Get("json"), ",")[1:]
		members[i] = jsonMember{member, paths, slices.Contains(options, "string"), unit}
	}
	return members, nil
}

func jsonPaths(member tuple.Member) ([][]string, error) {
	switch member.Type.Kind() {
	case reflect.Chan, reflect.Func, reflect.Complex64, reflect.Complex128, reflect.UnsafePointer:
		if !unmarshalsItself(member.Type) {
			return nil, fmt.Errorf(`is a %v, which JSON cannot fill: leave it out with json:"-"`, member.Type)
		}
	}
	if path, ok := member.Field.Tag.Lookup("path"); ok {
		steps := strings.Split(path, ".")
		if slices.Contains(steps, "") || strings.ContainsAny(path, "[]") {
			return nil, fmt.Errorf(`has the path %q: join keys and indexes with single dots, as in "items.0.price"`, path)
		}
		return [][]string{steps}, nil
	}
	tag := member.Field.Tag.Get("json")
	switch name, _, _ := strings.Cut(tag, ","); {
	case tag == "-":
		return nil, fmt.Errorf("has json:%q, and so no key: give it a path tag, or drop its trident tag", tag)
	case name != "":
		return [][]string{{name}}, nil
	case strings.EqualFold(member.Name, member.Field.Name):
		return [][]string{{member.Field.Name}}, nil
	}
	return [][]string{{member.Field.Name}, {member.Name}}, nil
}

// A jsonDecoder is one worker's. It looks for every member's key, so that which member a key belongs to does not
// depend on what is pruned.
type jsonDecoder struct {
	input   string
	scanner *jsonscan.Scanner
	outputs []jsonOutput
	read    []*jsonOutput // those that have a column in this call
	scratch []byte        // the call's strings that had escapes
}

type jsonOutput struct {
	jsonMember
	found  []*jsonscan.Value // one for each path
	column *tuple.Column
	writer jsonWriter
}

func newJSONDecoder(input string, members []jsonMember) *jsonDecoder {
	var paths [][]string
	for _, member := range members {
		paths = append(paths, member.paths...)
	}
	scanner, found := jsonscan.New(paths)
	d := &jsonDecoder{input: input, scanner: scanner}
	for _, member := range members {
		n := len(member.paths)
		d.outputs = append(d.outputs, jsonOutput{jsonMember: member, found: found[:n], writer: newJSONWriter(member, &d.scratch)})
		found = found[n:]
	}
	return d
}

func (d *jsonDecoder) open(call *Call) {
	d.read, d.scratch = d.read[:0], d.scratch[:0]
	for i, column := range call.Out {
		if out := &d.outputs[i]; column != nil {
			out.column = column
			out.writer.open(column, call.Rows)
			d.read = append(d.read, out)
		}
	}
}

func (d *jsonDecoder) decode(doc []byte, row int) error {
	if err := d.scanner.Scan(doc); err != nil {
		if len(bytes.TrimSpace(doc)) == 0 {
			err = fmt.Errorf("%w: to pass over blank lines, put an ops.Filter before ops.JSON", err)
		}
		return fmt.Errorf("field %q: %w", d.input, err)
	}
	for _, out := range d.read {
		value := out.found[0]
		if last := out.found[len(out.found)-1]; last.End > value.End {
			value = last
		}
		raw := doc[value.Start:value.End]
		switch {
		case len(raw) > 0 && raw[0] != 'n':
			if err := out.writer.set(row, raw, value.Plain); err != nil {
				return fmt.Errorf("field %q (%v), at byte %d of %q: %s %w",
					out.Name, out.Type, value.Start, d.input, jsonscan.Excerpt(raw), err)
			}
		case out.Default != nil:
			out.writer.setDefault(row)
		default:
			out.column.SetNull(row)
		}
	}
	return nil
}
