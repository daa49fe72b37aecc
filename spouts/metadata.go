package spouts

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
)

// A stepPosition is how far a user's spout has read a partition: a number of steps, and the last one's metadata.
type stepPosition struct {
	Steps int64 `json:"steps"`
	// Records is the size of the last step, where that is known, to check a replay against.
	Records  int             `json:"records,omitempty"`
	Metadata json.RawMessage `json:"metadata"`
}

// stepToReplay gives a partition's positions in a replay. They are the same step if the batch had nothing of it.
func stepToReplay(span Span, partition string) (from, until stepPosition, err error) {
	if from, err = decodePosition[stepPosition](span.From, partition); err != nil || span.Until[partition] == nil {
		return from, from, err
	}
	if until, err = decodePosition[stepPosition](span.Until, partition); err != nil {
		return from, until, err
	}
	if until.Steps != from.Steps && until.Steps != from.Steps+1 {
		err = fmt.Errorf("cannot replay %q from step %d to step %d: a batch has one step at most, and only its metadata is stored",
			partition, from.Steps, until.Steps)
	}
	return from, until, err
}

// decodeMetadata is how the user's code gets every M, so that it sees the same before and after a restart, and may
// change what it is given.
func decodeMetadata[M any](position stepPosition) (M, error) {
	var metadata M
	if position.Metadata == nil {
		return metadata, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(position.Metadata))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&metadata); err != nil {
		return metadata, fmt.Errorf("the metadata %s cannot be read as a %v (%w): give the type what it needs to read it, or the stream a new name",
			position.Metadata, reflect.TypeFor[M](), err)
	}
	return metadata, nil
}

// advance gives the position one step on. It refuses a value that would not come back as it is.
func advance[M any](last stepPosition, metadata M, records int) (stepPosition, error) {
	encoded, err := json.Marshal(&metadata)
	if err != nil {
		return last, fmt.Errorf("the metadata %+v cannot be stored: %w", metadata, err)
	}
	next := stepPosition{Steps: last.Steps + 1, Records: records, Metadata: encoded}
	decoded, err := decodeMetadata[M](next)
	if err != nil {
		return last, err
	}
	if again, err := json.Marshal(&decoded); err != nil || !bytes.Equal(again, encoded) {
		return last, fmt.Errorf("the metadata %s would come back from JSON as %s: hold text that is not UTF-8 in a []byte, "+
			"and check the type's own JSON methods", encoded, again)
	}
	return next, nil
}

// checkMetadata refuses a type of which JSON would lose a part.
func checkMetadata[M any]() error {
	t := reflect.TypeFor[M]()
	if loss := lossIn(t, "it", map[reflect.Type]bool{}); loss != "" {
		return fmt.Errorf("the metadata type %v would not survive a restart as JSON: %s", t, loss)
	}
	return nil
}

func lossIn(t reflect.Type, where string, seen map[reflect.Type]bool) string {
	if seen[t] {
		return ""
	}
	seen[t] = true
	if t.Kind() == reflect.Struct && t.NumField() > 1 {
		for field := range t.Fields() {
			if field.Anonymous && encodesItself(field.Type) {
				return fmt.Sprintf("the methods of the embedded %v hide the other fields: give it a name", field.Type)
			}
		}
	}
	if encodesItself(t) {
		return ""
	}
	switch t.Kind() {
	case reflect.Interface, reflect.Func, reflect.Chan, reflect.Complex64, reflect.Complex128, reflect.UnsafePointer:
		return fmt.Sprintf("%s holds a value of type %v: use numbers, strings, slices, maps and structs", where, t)
	case reflect.Map:
		if _, err := json.Marshal(reflect.MakeMap(t).Interface()); err != nil {
			return fmt.Sprintf("%s has keys of type %v: use strings or integers", where, t.Key())
		}
		return lossIn(t.Elem(), where, seen)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return lossIn(t.Elem(), where, seen)
	case reflect.Struct:
		return lossInFields(t, map[string]bool{}, seen)
	}
	return ""
}

// lossInFields shares names with the structs that t embeds, since JSON drops a field whose name is taken.
func lossInFields(t reflect.Type, names map[string]bool, seen map[reflect.Type]bool) string {
	for field := range t.Fields() {
		tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		name := cmp.Or(tag, field.Name)
		var loss string
		switch {
		case field.Anonymous && tag == "" && field.Type.Kind() == reflect.Struct:
			loss = lossInFields(field.Type, names, seen)
		case !field.IsExported():
			loss = fmt.Sprintf("the field %s is not exported: start its name with a capital", field.Name)
		case field.Tag.Get("json") == "-":
			loss = fmt.Sprintf("the field %s is left out by its tag: take away the tag or the field", field.Name)
		case names[name]:
			loss = fmt.Sprintf("two fields are named %q: rename one", name)
		default:
			names[name] = true
			loss = lossIn(field.Type, "the field "+field.Name, seen)
		}
		if loss != "" {
			return loss
		}
	}
	return ""
}

func encodesItself(t reflect.Type) bool {
	if t.Kind() != reflect.Pointer {
		t = reflect.PointerTo(t)
	}
	return t.Implements(reflect.TypeFor[json.Marshaler]()) && t.Implements(reflect.TypeFor[json.Unmarshaler]()) ||
		t.Implements(reflect.TypeFor[encoding.TextMarshaler]()) && t.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}
