package exec

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gotrident/go-trident/internal/keytable"
	"github.com/gotrident/go-trident/internal/ledger"
)

// An index lists a state's keys by the time at which something is due for them, so that closing and expiring never
// scan a store. It lives in an opaque state, and so commits and is undone with the batch. docs/format.md has its entries.
//
// An entry that is no longer needed goes to the trash, and is purged by the next batch: by then no undo can want it back.
type index struct {
	staging
	suffix          string     // of the lane's own entries
	directory       *directory // nil until it is loaded
	changed         bool
	writes          map[string][]byte // by the batch at work
	trash           map[string]bool
	closes, expires agenda
	// added is about the number of keys that the batch at work lists.
	added int
	// firstNew has, by bucket id, the first page that the batch at work has made.
	firstNew map[int64]int
}

type directory struct {
	Close  []bucket `json:"close"`
	Expire []bucket `json:"expire"`
	NextID int64    `json:"next"`
	Trash  [][]byte `json:"trash"`
}

// A bucket is the keys that are due at one time. Its pages before Read have been dealt with.
type bucket struct {
	Due   int64 `json:"due"`
	ID    int64 `json:"id"`
	Pages int   `json:"pages"`
	Read  int   `json:"read,omitempty"`
	Tail  int   `json:"tail"` // keys in the last page
}

func (b bucket) page(n int, suffix string) string {
	return fmt.Sprintf("page:%d:%d%s", b.ID, n, suffix)
}

// An agenda is one of the directory's lists, with what the batch at work adds to it.
type agenda struct {
	buckets *[]bucket
	pending map[int64]*pages
}

// pages are keys, each after its length, with the ends of the full pages.
type pages struct {
	data []byte
	ends []int
	keys int
}

const (
	directoryKey = "directory"
	never        = math.MaxInt64
	// A page has pageKeys keys at most. One with fewer than smallPage is written again to take more.
	pageKeys  = 1024
	smallPage = 128
	// leastDue is how many due keys a batch deals with, if there are so many. It bounds the memory of a large window.
	leastDue = 32 << 10
)

func newIndex(w *worker, of *state) *index {
	return &index{
		staging: staging{state: of.index, worker: w}, writes: map[string][]byte{}, trash: map[string]bool{}, firstNew: map[int64]int{},
		suffix: w.ledger.Place().IndexSuffix(), closes: agenda{pending: map[int64]*pages{}}, expires: agenda{pending: map[int64]*pages{}},
	}
}

func (x *index) add(a *agenda, due int64, key string) {
	p := a.pending[due]
	if p == nil {
		p = new(pages)
		a.pending[due] = p
	}
	p.data = append(binary.AppendUvarint(p.data, uint64(len(key))), key...)
	if p.keys++; p.keys%pageKeys == 0 {
		p.ends = append(p.ends, len(p.data))
	}
	x.added++
}

// read decodes entries, with the batch's own writes. One that is absent gives the zero value.
func read[T any](x *index, keys ...string) ([]T, error) {
	values, err := x.values(nil, slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return x.writes[key] != nil }))
	if err != nil {
		return nil, err
	}
	entries := make([]T, len(keys))
	for i, key := range keys {
		value := x.writes[key]
		if value == nil {
			value, values = values[0], values[1:]
		}
		if value == nil {
			continue
		}
		if err := json.Unmarshal(value, &entries[i]); err != nil {
			return nil, ledger.BadValue(x.name, key, err)
		}
	}
	return entries, nil
}

func write[T any](x *index, key string, entry T) {
	x.writes[key] = mustJSON(entry)
	delete(x.trash, key)
}

// mustJSON is for the engine's own records, which hold only numbers, strings and bytes.
func mustJSON[T any](value T) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

func (x *index) drop(key string) { x.trash[key] = true }

func (x *index) open() error {
	if x.directory != nil {
		return nil
	}
	found, err := read[directory](x, directoryKey+x.suffix)
	if err == nil {
		x.directory = &found[0]
		x.closes.buckets, x.expires.buckets = &x.directory.Close, &x.directory.Expire
	}
	return err
}

// settle turns what has been added to an agenda into pages.
func (x *index) settle(a *agenda) error {
	for _, due := range slices.Sorted(maps.Keys(a.pending)) {
		at, found := slices.BinarySearchFunc(*a.buckets, due, func(b bucket, due int64) int { return cmp.Compare(b.Due, due) })
		if !found {
			*a.buckets = slices.Insert(*a.buckets, at, bucket{Due: due, ID: x.directory.NextID})
			x.directory.NextID++
		}
		b, p := &(*a.buckets)[at], a.pending[due]
		x.changed = true
		if b.Read < b.Pages && b.Tail < smallPage && b.Tail+p.keys <= pageKeys {
			tail, err := x.readPages(*b, b.Pages-1, b.Pages)
			if err != nil {
				return err
			}
			write(x, b.page(b.Pages-1, x.suffix), append(tail[0], p.data...))
			b.Tail += p.keys
			continue
		}
		start := 0
		x.firstNew[b.ID] = b.Pages
		for _, end := range slices.Compact(append(p.ends, len(p.data))) {
			write(x, b.page(b.Pages, x.suffix), p.data[start:end])
			start, b.Pages, b.Tail = end, b.Pages+1, (p.keys-1)%pageKeys+1
		}
	}
	clear(a.pending)
	return nil
}

var errBadPage = errors.New("this page of the index is gone, or was changed")

func (x *index) readPages(b bucket, from, to int) ([][]byte, error) {
	var keys []string
	for n := from; n < to; n++ {
		keys = append(keys, b.page(n, x.suffix))
	}
	found, err := read[[]byte](x, keys...)
	if at := slices.IndexFunc(found, func(page []byte) bool { return len(page) == 0 }); at >= 0 {
		return nil, ledger.BadValue(x.name, keys[at], errBadPage)
	}
	return found, err
}

// take hands over the keys that are due by now, some thousands at a time. It leaves the rest of a great number to
// later batches, but takes more than this batch has added, so that it keeps up.
//
// It never stops amid the batch's own pages. Their order is that of the workers, and a replay must take the same keys.
func (x *index) take(a *agenda, now int64, deal func(keys []string, due int64) error) error {
	for left := max(leastDue, 2*x.added); a.next() <= now && len(*a.buckets) > 0; {
		b := &(*a.buckets)[0]
		firstNew, grown := x.firstNew[b.ID]
		if left <= 0 && (!grown || b.Read <= firstNew) {
			break
		}
		until := min(b.Pages, b.Read+ledger.MaxKeys/pageKeys)
		found, err := x.readPages(*b, b.Read, until)
		if err != nil {
			return err
		}
		var keys []string
		for _, page := range found {
			var whole bool
			if keys, whole = appendKeys(keys, page); !whole {
				return ledger.BadValue(x.name, b.page(b.Read, x.suffix), errBadPage)
			}
			if grown && b.Read >= firstNew {
				delete(x.writes, b.page(b.Read, x.suffix)) // It need never be stored.
			} else {
				x.drop(b.page(b.Read, x.suffix))
			}
			b.Read++
		}
		due := b.Due
		if x.changed, left = true, left-len(keys); b.Read == b.Pages {
			*a.buckets = (*a.buckets)[1:]
		}
		if err := deal(keys, due); err != nil {
			return err
		}
	}
	return nil
}

// appendKeys reports whether the page is whole. The keys point into it.
func appendKeys(keys []string, page []byte) ([]string, bool) {
	for len(page) > 0 {
		size, n := binary.Uvarint(page)
		if n <= 0 || size > uint64(len(page)-n) {
			return keys, false
		}
		keys, page = append(keys, keytable.View(page[n:][:size])), page[n+int(size):]
	}
	return keys, true
}

func (a *agenda) next() int64 {
	if len(*a.buckets) == 0 {
		return never
	}
	return (*a.buckets)[0].Due
}

// flush stages the batch's writes, purges the last batch's trash, and tells the clock what is due next.
func (x *index) flush(clock *reading) error {
	if err := errors.Join(x.settle(&x.closes), x.settle(&x.expires)); err != nil {
		return err
	}
	for _, key := range x.directory.Trash {
		if _, wanted := x.writes[string(key)]; !wanted {
			x.ledger().Purge(string(key))
		}
	}
	if x.changed || len(x.trash)+len(x.directory.Trash) > 0 {
		x.directory.Trash = nil
		for _, key := range slices.Sorted(maps.Keys(x.trash)) {
			x.directory.Trash = append(x.directory.Trash, []byte(key))
		}
		write(x, directoryKey+x.suffix, x.directory)
	}
	for keys := range slices.Chunk(slices.Sorted(maps.Keys(x.writes)), ledger.MaxKeys) {
		previous, err := x.values(nil, keys)
		if err != nil {
			return err
		}
		for i, key := range keys {
			x.put(key, x.stored[i], previous[i], x.writes[key])
		}
	}
	clear(x.writes)
	clear(x.trash)
	clear(x.firstNew)
	x.changed, x.added = false, 0
	clock.due = due{min(clock.due.Close, x.closes.next()), min(clock.due.Expire, x.expires.next())}
	return nil
}

// roundUp puts a time in one of about 16 buckets to the horizon, which keeps the directory short.
func roundUp(t, horizon, least int64) int64 {
	step := max(horizon/16, least)
	return t + (step-t%step)%step
}
