package ops

import (
	"context"

	"github.com/gotrident/go-trident/internal/words"
	"github.com/gotrident/go-trident/tuple"
)

// Split makes a row for each word of the field in, as [strings.Fields] finds them.
func Split(in, out tuple.Field[string]) Function {
	return Function{
		Name: "Split", In: tuple.SchemaOf(in), Out: tuple.SchemaOf(out), Pure: true, Borrows: true, Substrings: true,
		New: func() Kernel {
			var unread []string
			splitter := new(words.Splitter)
			return func(_ context.Context, call *Call) error {
				texts := tuple.Values[string](call.In[0])
				if call.Out[0] == nil {
					unread, call.From = splitter.Append(unread[:0], call.From, texts)
					return nil
				}
				var found []string
				found, call.From = splitter.Append(tuple.Values[string](call.Out[0]), call.From, texts)
				tuple.SetValues(call.Out[0], found)
				return nil
			}
		},
	}
}
