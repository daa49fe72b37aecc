//go:build integration || chaos

package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// An example is what the workloads of the two example programs share. Like the other checks, theirs read Redis and
// Kafka by themselves.
type example struct {
	*rig
	*events
	stream, letterState string
	// kept is the letters at the last check, in the order of their numbers.
	kept []letter
}

// committed reads the positions in the batch log.
func (x *example) committed(ctx context.Context) (read prefix, err error) {
	var log record
	if x.kafkaLog != nil {
		err = x.kafkaLog.catchUp(ctx)
		log = x.kafkaLog.last
	} else if stored, failed := x.nodes[0].client.Get(ctx, "_trident:log:"+x.topology+":0").Bytes(); failed != nil {
		err = failed
	} else {
		err = json.Unmarshal(stored, &log)
	}
	if err != nil {
		return read, err
	}
	for p := range read {
		var at struct{ Offset int64 }
		if err := json.Unmarshal(log.Streams[x.stream][fmt.Sprint(x.servers.topic, "/", p)], &at); err != nil {
			return read, fmt.Errorf("the log has no position for partition %d: %w", p, err)
		}
		read[p] = at.Offset
	}
	return read, nil
}

// settle waits until the log has taken the prefix, and checks the letters and the program's own results. A wrong count is
// final by then. Any other error is waited out, and counts as one if it stays.
func (x *example) settle(ctx context.Context, all prefix, results func() error) error {
	_, err := backoff.Retry(ctx, func() (none struct{}, err error) {
		read, err := x.committed(ctx)
		if err == nil && read != all {
			err = fmt.Errorf("the job has committed %v records, want %v", read, all)
		}
		if err == nil {
			err = x.checkLetters(ctx)
		}
		if err == nil {
			err = results()
		}
		if errors.Is(err, errWrong) {
			return none, backoff.Permanent(err)
		}
		return none, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(25*time.Millisecond)), backoff.WithMaxElapsedTime(countsWait))
	if err != nil && !errors.Is(err, errWrong) {
		return fmt.Errorf("%w: after %v, %w", errWrong, countsWait, err)
	}
	x.hasWatermark = true
	return err
}

// checkLetters requires every letter once, under the numbers from 1 with no gap.
func (x *example) checkLetters(ctx context.Context) error {
	type stored struct {
		Number               int
		Stream, Place, Error string
		Record               *string
		Bytes                []byte `json:"record_base64"`
		Late                 bool
	}
	entries, err := readValues[stored](ctx, x.rig, x.letterState)
	if err != nil {
		return err
	}
	want := len(x.letters)
	if newest := entries["0"].Number; newest != want || len(entries) > want+1 {
		return fmt.Errorf("%w: the newest letter is %d, and their state has %d keys, want %d letters", errWrong, newest, len(entries), want)
	}
	x.kept = x.kept[:0]
	seen := map[letter]bool{}
	for number := 1; number <= want; number++ {
		e := entries[strconv.Itoa(number)]
		l := letter{Place: e.Place, Record: string(e.Bytes), Tombstone: e.Record == nil && e.Bytes == nil, Late: e.Late}
		if e.Record != nil {
			l.Record = *e.Record
		}
		if !x.letters[l] || seen[l] || e.Number != number || e.Stream != x.stream || e.Error == "" {
			return fmt.Errorf("%w: letter %d is not due, or not a second time: %.300q", errWrong, number, fmt.Sprintf("%+v", e))
		}
		seen[l], x.kept = true, append(x.kept, l)
	}
	return nil
}

// readValues gives an opaque state's values by key, less those that are marked as deleted.
func readValues[V any](ctx context.Context, r *rig, state string) (map[string]V, error) {
	stored, err := readKeys(ctx, clients(r.nodes), state+":*")
	values := make(map[string]V, len(stored))
	for key, text := range stored {
		var entry [2]json.RawMessage
		var value *V
		if json.Unmarshal([]byte(text), &entry) != nil || json.Unmarshal(entry[1], &value) != nil {
			return nil, fmt.Errorf("%w: %s holds %q", errWrong, key, text)
		}
		if value != nil {
			values[strings.TrimPrefix(key, state+":")] = *value
		}
	}
	return values, err
}
