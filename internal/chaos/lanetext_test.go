//go:build chaos

package chaos

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"
)

// A laneText has a marker of each partition in each lane of a group. The lanes commit apart, so an answer is of no one
// prefix, but all the words of one lane are.
type laneText struct {
	*text
	lanes   int
	byLane  [partitions][]string
	markers []string // by partition, and then by lane
}

func newLaneText(random *rand.Rand, lanes int) *laneText {
	t := &laneText{lanes: lanes}
	for p := range partitions {
		for n := 0; len(t.byLane[p]) < lanes; n++ {
			if marker := fmt.Sprint("p", p, "m", n); t.laneOf(marker) == len(t.byLane[p]) {
				t.byLane[p] = append(t.byLane[p], marker)
			}
		}
	}
	t.text, t.markers = newMarkedText(random, t.byLane), slices.Concat(t.byLane[:]...)
	return t
}

func (t *laneText) laneOf(word string) int {
	return int(xxhash.Sum64String(word) >> 32 * uint64(t.lanes) >> 32)
}

// A view is how far each lane of the worker's two states has counted.
type view map[string][]prefix

// check requires a reply of the function "both", to words that start with the markers, to show whole records in each
// lane, and no fewer than an earlier reply did.
func (t *laneText) check(reply string, words []string, earlier view, sent int64) (view, error) {
	var rows [][3]json.RawMessage
	if err := json.Unmarshal([]byte(reply), &rows); err != nil || len(rows) != len(words) {
		return nil, fmt.Errorf("%w: %d words got the reply %.200q", errWrong, len(words), reply)
	}
	seen := view{}
	for column, state := range map[int]string{1: "counts", 2: "letters"} {
		seen[state] = make([]prefix, t.lanes)
		for i, word := range words {
			got, err := strconv.ParseInt(string(rows[i][column]), 10, 64)
			if err != nil && string(rows[i][column]) != "null" || string(rows[i][0]) != strconv.Quote(word) {
				return nil, fmt.Errorf("%w: the word %s got the row %s", errWrong, word, rows[i])
			}
			lane := t.laneOf(word)
			read := &seen[state][lane]
			if p := i / t.lanes; i < len(t.markers) {
				read[p] = got / t.value(state, word, everywhere(1))
				if read[p] < 0 || read[p] > sent || earlier != nil && read[p] < earlier[state][lane][p] {
					return nil, fmt.Errorf("%w: lane %d of %s shows %d records of partition %d, which has %d, after %v", errWrong, lane, state, read[p], p, sent, earlier[state])
				}
			}
			if want := t.value(state, word, *read); got != want {
				return nil, fmt.Errorf("%w: lane %d of %s shows %v records and %d for %s, want %d", errWrong, lane, state, *read, got, word, want)
			}
		}
	}
	return seen, nil
}

// least is the fewest records that any lane has counted of any of the first partitions.
func (v view) least(width int) int64 {
	var counted []int64
	for _, read := range slices.Concat(v["counts"], v["letters"]) {
		counted = append(counted, read[:width]...)
	}
	if len(counted) == 0 {
		return 0
	}
	return slices.Min(counted)
}

// reaches reports whether every lane has counted the prefix.
func (v view) reaches(all prefix) bool {
	return v != nil && !slices.ContainsFunc(slices.Concat(v["counts"], v["letters"]), func(read prefix) bool { return read != all })
}
