package simulation

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gotrident/go-trident/states"
)

// A place is how far a commit has come.
type place struct {
	offsets   []int
	watermark int64
	ended     bool // every window has closed
}

// A row is one word of a record.
type row struct {
	id, word   int
	weight, at int64
}

// rowsAt gives the rows up to the offsets that count, and how often each bad one is a dead letter.
func (w *world) rowsAt(offsets []int) (rows []row, dead map[int]int64) {
	var seen [maxRecords]bool
	dead = map[int]int64{}
	for p, records := range w.input {
		for _, r := range records[:offsets[p]] {
			for half, word := range r.words {
				switch id := 2*r.id + half; {
				case r.bad && (!seen[r.id] || w.Rejects == "first"):
					dead[id]++
				case !r.bad && !seen[r.id]:
					rows = append(rows, row{id, word, r.weight(), r.at})
				}
			}
			seen[r.id] = true
		}
	}
	return rows, dead
}

// A window is one word's.
type window struct {
	word            int
	start, end, sum int64
}

func (w *world) windowsOf(rows []row) (all []window) {
	rows = slices.SortedFunc(slices.Values(rows), func(a, b row) int { return cmp.Or(a.word-b.word, cmp.Compare(a.at, b.at)) })
	add := func(r row, start int64) {
		at := slices.IndexFunc(all, func(x window) bool { return x.word == r.word && x.start == start })
		if at < 0 {
			at, all = len(all), append(all, window{r.word, start, start + windowSize, 0})
		}
		all[at].sum += r.weight
	}
	for _, r := range rows {
		switch last := len(all) - 1; {
		case w.Windows == "tumbling":
			add(r, r.at-r.at%windowSize)
		case w.Windows == "sliding":
			add(r, r.at-r.at%slide)
			add(r, r.at-r.at%slide-slide)
		case last >= 0 && all[last].word == r.word && r.at < all[last].end:
			all[last].end, all[last].sum = r.at+gap, all[last].sum+r.weight
		default:
			all = append(all, window{r.word, r.at, r.at + gap, r.weight})
		}
	}
	return all
}

// An expected value may be absent if it is optional, and must not be any other.
type expected struct {
	value    int64
	optional bool
}

// A model has every key that the features' states may hold.
type model map[states.Key]expected

func keyOf(state string, fields ...int64) states.Key {
	var name []byte
	for _, field := range fields {
		name = strconv.AppendInt(append(name, ':'), field, 10)
	}
	return states.Key{Space: state, Name: string(name[1:])}
}

// slack is how long after its time the index may leave something, in milliseconds: it works in buckets.
const slack = 1000

// modelAt is the reference for the features. A job that has finished must also have expired what is due.
func (w *world) modelAt(p place, finished bool) model {
	m := model{}
	rows, dead := w.rowsAt(p.offsets)
	kept := func(key states.Key, value, until, now, slack int64) {
		if !finished || until+slack > now {
			m[key] = expected{value, until <= now}
		}
	}
	if w.Windows != "" {
		for _, x := range w.windowsOf(rows) {
			kept(keyOf("windows", int64(x.word), x.start), x.sum, x.end+w.Keep.Milliseconds(), p.watermark, slack)
			if x.end <= p.watermark || p.ended {
				m[keyOf("closed", int64(x.word), x.start, x.end)] = expected{x.sum, w.Windows == "session" && x.end+slack > p.watermark && !p.ended}
			}
		}
	}
	for n := int64(len(rows)); w.Number && n > 0; n = (n - 1) / rowsPerWindow * rowsPerWindow {
		start := (n - 1) / rowsPerWindow * rowsPerWindow
		sum := (start + n - 1) * (n - start) / 2
		if kept(keyOf("counted", start), sum, start+rowsPerWindow+1, int64(len(rows)), 0); n-start == rowsPerWindow {
			m[keyOf("filled", start)] = expected{value: sum}
		}
	}
	add := func(on bool, key states.Key, initial, n int64) {
		if on {
			m[key] = expected{value: cmp.Or(m[key].value, initial) + n}
		}
	}
	for _, r := range rows {
		add(w.NewValues, states.Key{Space: "peaks", Name: w.words[r.word]}, 0, r.weight)
		add(w.Join, keyOf("joined", int64(r.word)), 0, r.weight)
		add(w.Reducer, keyOf("reduced", int64(r.word)), 1, r.weight)
		add(w.Publishing, keyOf(publishedSpace, int64(r.id)), 0, 1)
		if w.Dedupe {
			kept(keyOf("seen", int64(r.id)), r.at, r.at+w.Within.Milliseconds()+1, p.watermark, slack)
		}
	}
	for id, n := range dead {
		add(true, keyOf("dead", int64(id)), 0, n)
		if w.Dedupe && w.Rejects == "last" {
			t := w.timeOf(id / 2)
			kept(keyOf("seen", int64(id)), t, t+w.Within.Milliseconds()+1, p.watermark, slack)
		}
	}
	return m
}

func (w *world) timeOf(id int) int64 {
	all := slices.Concat(w.input...)
	return all[slices.IndexFunc(all, func(r record) bool { return r.id == id })].at
}

// modelled reports whether a state is one of the features'.
func modelled(space string) bool {
	return space != "_trident" && space != "sums" && space != "total" && !strings.HasSuffix(space, ".index")
}

// judgeFeatures compares every key of the features' states with the model.
func (w *world) judgeFeatures(v verdict, when string, p place, finished bool) {
	if !w.any() {
		return
	}
	got, want := map[states.Key]int64{}, w.modelAt(p, finished)
	for _, store := range w.stores {
		for _, shard := range store.shards {
			for key, item := range shard.items {
				if key.Space == publishedSpace {
					got[states.Key{Space: publishedSpace, Name: string(item.value)}]++
				} else if !modelled(key.Space) {
					continue
				} else if entry, _ := states.Transactional.ParseEntry(item.value); entry.Value != nil || finished {
					got[key] = parseNumber(entry.Value) // A tombstone must not stay for ever.
				}
			}
		}
	}
	var wrong []states.Key
	for key, value := range got {
		if e, known := want[key]; !known || e.value != value {
			wrong = append(wrong, key)
		}
	}
	for key := range want {
		if _, there := got[key]; !there && !want[key].optional {
			wrong = append(wrong, key)
		}
	}
	if wrong != nil {
		key := slices.MinFunc(wrong, func(a, b states.Key) int { return strings.Compare(a.String(), b.String()) })
		value, there := got[key]
		w.fail(v, "%s, with the watermark at %d, %d keys are wrong: %v is %o (there: %t), want %o", when, p.watermark, len(wrong), key, value, there, want[key].value)
	}
}

func parseNumber(text []byte) int64 {
	n, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return math.MinInt64
	}
	return n
}

// judgeDelete requires that the last commit can do without a key, since nothing may bring it back.
func (w *world) judgeDelete(key states.Key) {
	if w.rollbacks > 0 || !modelled(key.Space) {
		return
	}
	last := w.commits[len(w.commits)-1]
	if e, known := w.modelAt(last.place, false)[key]; known && !e.optional {
		w.fail(deletedEarly, "%v is deleted, but txid %d has the watermark only at %d", key, last.txid, last.watermark)
	}
}
