package ops

import (
	"errors"
	"fmt"

	"github.com/gotrident/go-trident/tuple"
)

// Decode reads a field with a decoder of your own, such as for Protobuf or Avro, and gives an output for each
// [tuple.Member] of the struct T. decode may keep the bytes, but must not change them. Any error from it makes the
// record bad, so a decoder that calls a server belongs in [FuncContext].
func Decode[T any, S ~string | ~[]byte](in tuple.Field[S], decode func([]byte) (T, error)) Function {
	out, err := tuple.BindStruct[T]()
	fn := oneToOne("Decode", tuple.BindField(in), out, tryEach(func(data S) (T, error) {
		value, err := decode([]byte(data))
		if err != nil {
			err = Reject(fmt.Errorf("field %q: %w", in, err))
		}
		return value, err
	}))
	fn.Err = errors.Join(err, errIfNil(decode == nil))
	return fn
}
