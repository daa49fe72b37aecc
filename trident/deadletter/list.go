package deadletter

import (
	"context"
	"fmt"
	"iter"

	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

// pageSize bounds one read, since a record may be large.
const pageSize = 256

// List yields the committed letters whose numbers are above after, in order, up to the newest at its start. It works in
// any process, also while the job is down, and holds a page at a time. An error is the last thing that it yields.
func List(ctx context.Context, state states.Map, after int64) iter.Seq2[Letter, error] {
	return func(yield func(Letter, error) bool) {
		if err := list(ctx, state, max(after, 0), func(l Letter) bool { return yield(l, nil) }); err != nil {
			yield(Letter{}, err)
		}
	}
}

func list(ctx context.Context, state states.Map, after int64, more func(Letter) bool) error {
	box, err := openBox(state)
	if err != nil {
		return err
	}
	newest, err := box.newest(ctx)
	if err != nil {
		return err
	}
	for ; after < newest; after += pageSize {
		page, err := box.page(ctx, after, min(after+pageSize, newest))
		if err != nil {
			return err
		}
		for _, letter := range page {
			if !more(letter) {
				return nil
			}
		}
	}
	return nil
}

// A box reads a state that [Keep] writes.
type box struct {
	name   string
	reader *trident.Reader[int64, entry]
}

func openBox(state states.Map) (box, error) {
	reader, err := trident.NewReader[int64, entry](state)
	return box{state.Settings().Name, reader}, err
}

// newest is 0 if there is no letter.
func (b box) newest(ctx context.Context) (int64, error) {
	e, _, err := b.reader.Get(ctx, newestKey)
	return e.Number, b.failed(err)
}

// page leaves out the letters that have expired.
func (b box) page(ctx context.Context, after, through int64) ([]Letter, error) {
	numbers := make([]int64, through-after)
	for i := range numbers {
		numbers[i] = after + 1 + int64(i)
	}
	entries, err := b.reader.GetAll(ctx, numbers...)
	letters := make([]Letter, len(entries))
	for i, e := range entries {
		letters[i] = e.Value.letter()
	}
	return letters, b.failed(err)
}

func (b box) failed(err error) error {
	if err != nil {
		return fmt.Errorf("reading the dead letters in %q: %w", b.name, err)
	}
	return nil
}
