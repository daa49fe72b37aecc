package lanes

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

type values = map[string]int64

// model says what each state must hold once all input is in. That has no windows or ids, which have expired by then.
func (w *world) model() map[string]values {
	want := map[string]values{"sums": {}, "total": {}, "peaks": {}, "letters": {}, "closed": {}, "closed-fours": {}, "seen": {}, "windows": {}}
	byUser, rows := map[string][]record{}, 0
	for _, r := range slices.Concat(w.bus.partitions...) {
		switch {
		case r.User == "" || r.Again:
		case r.Bad:
			want["letters"]["in"]++
		default:
			want["sums"][r.User] += r.Amount
			byUser[r.User], rows = append(byUser[r.User], r), rows+1
		}
	}
	for user, records := range byUser {
		if w.Peaks {
			want["peaks"]["of "+user] = want["sums"][user]
		}
		w.modelWindows(want["closed"], records)
	}
	if w.Total {
		want["total"]["$GLOBAL$"] = int64(rows)
	}
	for start := 0; w.Numbered && start+rowsInWindow <= rows; start += rowsInWindow {
		want["closed-fours"][strconv.Itoa(start)] = rowsInWindow
	}
	return want
}

func (w *world) modelWindows(closed values, records []record) {
	slices.SortFunc(records, func(a, b record) int { return a.At.Compare(b.At) })
	var session, last time.Time
	for _, r := range records {
		if r.At.Sub(last) >= sessionGap {
			session = r.At
		}
		last = r.At
		starts := map[string][]time.Time{
			"tumbling": {r.At.Truncate(windowSize)},
			"sliding":  {r.At.Truncate(windowSlide), r.At.Truncate(windowSlide).Add(-windowSlide)},
			"session":  {session},
		}
		for _, start := range starts[w.Window] {
			closed[fmt.Sprint(r.User, "@", start.UnixMilli())] += r.Amount
		}
	}
}

var unescape = strings.NewReplacer(`\\`, `\`, `\:`, `:`)

// keys lists a state's as they are stored.
func (w *world) keys(store int, state string) (all []string) {
	for shard := range w.data[store] {
		for page := range w.data[store][shard].Scan(context.Background(), 0, state) {
			all = append(all, page...)
		}
	}
	return all
}

// stored gives a state's latest values, with none of the library's code for reading states.
func (w *world) stored(state string) values {
	found, store := values{}, w.storeOf(state)
	for _, key := range w.keys(store, state) {
		for shard := range w.data[store] {
			if data := w.get(store, shard, state, key); data != nil {
				_, found[unescape.Replace(key)] = parseEntry(data)
			}
		}
	}
	return found
}

// parseEntry reads [txid,value] or [txid,value,previous]. A null or an absent key is 0.
func parseEntry(data []byte) (txid, value int64) {
	if parts := strings.Split(strings.Trim(string(data), "[]"), ","); len(parts) > 1 {
		txid, _ = strconv.ParseInt(parts[0], 10, 64)
		value, _ = strconv.ParseInt(parts[1], 10, 64)
	}
	return txid, value
}

// difference is empty if the stores are as the model says.
func (w *world) difference() string {
	want, got := w.model(), map[string]values{}
	same := true
	for state := range want {
		got[state] = w.stored(state)
		same = same && maps.Equal(want[state], got[state])
	}
	if same {
		return ""
	}
	return cmp.Diff(want, got, cmpopts.EquateEmpty())
}

// extraDifference is empty if a state which was added has each partition's records from some place on, and surely the last.
func (w *world) extraDifference(last []record) string {
	if w.shape.Extra == 0 {
		return ""
	}
	got, want := w.stored(extraName(w.shape.Extra)), values{}
	for _, partition := range w.bus.partitions {
		began := false
		for _, r := range partition {
			if r.User == "" || r.Again {
				continue
			}
			if began = began || got[r.User]&r.Amount != 0 || slices.Contains(last, r); began {
				want[r.User] += r.Amount
			}
		}
	}
	return cmp.Diff(want, got)
}

// judgePublished requires that no row is wrong or comes twice. All must be there if the job has always published, and
// those of the last records if it does now.
func (w *world) judgePublished(last []record) {
	model := w.model()
	allowed, required := map[string][]string{}, map[string][]string{}
	for _, r := range slices.Concat(w.bus.partitions...) {
		if r.User != "" && !r.Again {
			allowed["rows"] = append(allowed["rows"], r.ID)
		}
	}
	for name, value := range model["closed"] {
		allowed["closed"] = append(allowed["closed"], fmt.Sprint(name, " ", value))
	}
	for user, history := range w.committed {
		for _, value := range history {
			allowed["sums"] = append(allowed["sums"], fmt.Sprint(user, " ", value))
		}
	}
	if w.AlwaysPublishing {
		required = allowed
	} else if w.shape.Publishes {
		for _, r := range last {
			required["rows"] = append(required["rows"], r.ID)
		}
	}
	for _, sink := range []string{"rows", "closed", "sums"} {
		counts := map[string]int{}
		for _, line := range w.cluster.Published(sink) {
			if counts[line]++; counts[line] > 1 || !slices.Contains(allowed[sink], line) {
				w.fail(wrongOutput, "%s has %q %d times", sink, line, counts[line])
			}
		}
		for _, line := range required[sink] {
			if counts[line] == 0 {
				w.fail(wrongOutput, "%s lacks %q", sink, line)
			}
		}
	}
}

// strayEntry allows the directories of the last layout, and any entry of a layout whose move was disturbed.
func (w *world) strayEntry() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, state := range []string{"seen", "windows"} {
		for _, key := range w.keys(w.storeOf(state), state+".index") {
			layout := indexOf(key)
			if layout == w.layout.Index && strings.HasPrefix(key, "directory") {
				continue
			}
			if mover := w.sweepers[layout]; layout == w.layout.Index || mover == nil || !mover.disturbed {
				return fmt.Sprintf("%s.index has %q", state, key)
			}
		}
	}
	return ""
}

// indexOf gives the layout that an index entry belongs to.
func indexOf(key string) string {
	_, suffix, found := strings.Cut(key, "@")
	if !found {
		return "0"
	}
	layout, _, _ := strings.Cut(suffix, ".")
	return layout
}
