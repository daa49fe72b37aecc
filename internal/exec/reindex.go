package exec

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/internal/rowcodec"
	"github.com/gotrident/go-trident/states"
)

// reindex writes each index anew for the next layout, in which other lanes own its keys. The values stay where they are.
// It returns the deletion of the old entries, for when the layout is stored.
func (m *move) reindex(ctx context.Context, to *ledger.Layout, standing ledger.Standing) (sweep func(context.Context) error, err error) {
	var copies []*indexCopy
	for _, s := range m.program.states {
		if s.index == nil || to.Index == m.from.Index {
			continue
		}
		c := &indexCopy{state: s.index.config.Map}
		from, _ := writersOf(m.from, s.name)
		c.to, c.keys = writersOf(to, s.name)
		_, c.sessions = writersOf(to, s.index.name)
		c.old, c.next = ledger.NewPlanter(c.state, from, standing), ledger.NewPlanter(c.state, c.to, standing)
		if err := c.run(ctx, from); err != nil {
			return nil, err
		}
		copies = append(copies, c)
	}
	return func(ctx context.Context) error {
		for _, c := range copies {
			if err := c.old.Uproot(ctx, c.obsolete); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

// writersOf lists the lanes that write a state.
func writersOf(y *ledger.Layout, state string) ([]ledger.Place, ledger.Routing) {
	for i, input := range y.Inputs {
		if routing, written := input.States[state]; written || y.Group == "" {
			return y.Places(i), routing
		}
	}
	return nil, ledger.Routing{}
}

// An indexCopy holds one page for each new lane at a time, however large the index is.
type indexCopy struct {
	state          states.Map
	old, next      *ledger.Planter
	to             []ledger.Place
	keys, sessions ledger.Routing
	directories    []directory // of the new lanes
	obsolete       []string
}

// An oldBucket is a bucket, and the suffix of its lane's entries.
type oldBucket struct {
	bucket
	suffix string
}

func (c *indexCopy) run(ctx context.Context, from []ledger.Place) error {
	c.directories = make([]directory, len(c.to))
	var closes, expires []oldBucket
	for _, at := range from {
		suffix := at.IndexSuffix()
		old, err := readClosed[directory](ctx, c.state, []string{directoryKey + suffix})
		if err != nil {
			return err
		}
		c.obsolete = append(c.obsolete, directoryKey+suffix)
		for _, b := range old[0].Close {
			closes = append(closes, oldBucket{b, suffix})
		}
		for _, b := range old[0].Expire {
			expires = append(expires, oldBucket{b, suffix})
		}
		for _, key := range old[0].Trash {
			if strings.HasPrefix(string(key), listKey("")) {
				d := &c.directories[c.sessions.Lane(string(key), len(c.to))]
				d.Trash = append(d.Trash, key)
			} else {
				c.obsolete = append(c.obsolete, string(key))
			}
		}
	}
	if err := c.copyAgenda(ctx, closes, func(d *directory) *[]bucket { return &d.Close }); err != nil {
		return err
	}
	if err := c.copyAgenda(ctx, expires, func(d *directory) *[]bucket { return &d.Expire }); err != nil {
		return err
	}
	entries := map[string][]byte{}
	for i, d := range c.directories {
		if d.NextID > 0 || len(d.Trash) > 0 {
			entries[directoryKey+c.to[i].IndexSuffix()] = mustJSON(d)
		}
	}
	return c.next.Plant(ctx, entries)
}

func (c *indexCopy) copyAgenda(ctx context.Context, old []oldBucket, agenda func(*directory) *[]bucket) error {
	slices.SortStableFunc(old, func(a, b oldBucket) int { return cmp.Compare(a.Due, b.Due) })
	open, full := make([]pages, len(c.to)), map[string][]byte{}
	endPage := func(lane int, due int64) {
		d := &c.directories[lane]
		buckets := agenda(d)
		if n := len(*buckets); n == 0 || (*buckets)[n-1].Due != due {
			*buckets, d.NextID = append(*buckets, bucket{Due: due, ID: d.NextID}), d.NextID+1
		}
		b := &(*buckets)[len(*buckets)-1]
		full[b.page(b.Pages, c.to[lane].IndexSuffix())] = mustJSON(open[lane].data)
		b.Pages, b.Tail, open[lane] = b.Pages+1, open[lane].keys, pages{}
	}
	for i, b := range old {
		for n := b.Read; n < b.Pages; n++ {
			keys, err := c.readPage(ctx, b.page(n, b.suffix))
			if err != nil {
				return err
			}
			for _, key := range keys {
				lane := c.keys.Lane(key, len(c.to))
				if p := &open[lane]; p.keys == pageKeys {
					endPage(lane, b.Due)
				}
				open[lane].data, open[lane].keys = rowcodec.AppendText(open[lane].data, key), open[lane].keys+1
			}
			if len(full) >= ledger.MaxKeys/pageKeys {
				if err := c.next.Plant(ctx, full); err != nil {
					return err
				}
				clear(full)
			}
		}
		for lane := range open {
			if open[lane].keys > 0 && (i == len(old)-1 || old[i+1].Due != b.Due) {
				endPage(lane, b.Due)
			}
		}
	}
	return c.next.Plant(ctx, full)
}

func (c *indexCopy) readPage(ctx context.Context, name string) ([]string, error) {
	page, err := readClosed[[]byte](ctx, c.state, []string{name})
	if err != nil {
		return nil, err
	}
	keys, ok := appendKeys(nil, page[0])
	if !ok || len(keys) == 0 {
		return nil, ledger.BadValue(c.state.Settings().Name, name, errBadPage)
	}
	c.obsolete = append(c.obsolete, name)
	return keys, nil
}

func readClosed[T any](ctx context.Context, index states.Map, keys []string) ([]T, error) {
	values, err := ledger.ReadClosed(ctx, index, keys)
	if err != nil {
		return nil, err
	}
	entries := make([]T, len(keys))
	for i, value := range values {
		if value == nil {
			continue
		}
		if err := json.Unmarshal(value, &entries[i]); err != nil {
			return nil, ledger.BadValue(index.Settings().Name, keys[i], err)
		}
	}
	return entries, nil
}
