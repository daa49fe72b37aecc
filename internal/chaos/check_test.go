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
	"github.com/redis/go-redis/v9"
)

// The checks read Redis and DRPC replies by themselves, with none of the code that they judge.

var errWrong = errors.New("wrong count")

// countsWait is how long a count may stay too low before it is taken as wrong.
const countsWait = 30 * time.Second

// checkStored waits until the states hold exactly the tally of a prefix, and no other key.
func checkStored(ctx context.Context, primaries []*redis.Client, text *text, all prefix, states ...string) error {
	_, err := backoff.Retry(ctx, func() (none struct{}, short error) {
		// The markers alone are much cheaper to wait on.
		markers, err := readState(ctx, primaries, "counts:*partition?")
		if err != nil {
			return none, err
		}
		for p, marker := range text.markers() {
			if markers[marker] < all[p] {
				return none, fmt.Errorf("%w: counts:%s is %d, want %d", errWrong, marker, markers[marker], all[p])
			}
		}
		for _, state := range states {
			got, err := readState(ctx, primaries, state+":*")
			if err != nil {
				return none, err
			}
			for _, word := range text.words {
				if want := text.value(state, word, all); got[word] != want {
					short = fmt.Errorf("%w: %s:%s is %d, want %d", errWrong, state, word, got[word], want)
					if got[word] > want {
						return none, backoff.Permanent(short)
					}
				}
				delete(got, word)
			}
			for word := range got {
				return none, backoff.Permanent(fmt.Errorf("%w: %s:%s is in no record", errWrong, state, word))
			}
			if short != nil {
				break
			}
		}
		return none, short
	}, backoff.WithBackOff(backoff.NewConstantBackOff(25*time.Millisecond)), backoff.WithMaxElapsedTime(countsWait))
	return err
}

// readState gives, by word, the values of the keys that match. They are stored as 5, [txid,5] or [txid,5,previous].
func readState(ctx context.Context, primaries []*redis.Client, pattern string) (map[string]int64, error) {
	stored, err := readKeys(ctx, primaries, pattern)
	values := make(map[string]int64, len(stored))
	for key, text := range stored {
		if fields := strings.Split(strings.Trim(text, "[]"), ","); len(fields) > 1 {
			text = fields[1]
		}
		value, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil, backoff.Permanent(fmt.Errorf("%w: %s holds %q", errWrong, key, stored[key]))
		}
		values[key[strings.LastIndexByte(key, ':')+1:]] += value
	}
	return values, err
}

// readKeys gives the keys that match a pattern, with their values.
func readKeys(ctx context.Context, primaries []*redis.Client, pattern string) (map[string]string, error) {
	found := map[string]string{}
	for _, primary := range primaries {
		keys, err := primary.Keys(ctx, pattern).Result()
		if err != nil {
			return nil, err
		}
		byTag := map[string][]string{}
		for _, key := range keys {
			tag := key[:strings.IndexByte(key, '}')+1]
			byTag[tag] = append(byTag[tag], key)
		}
		for _, keys := range byTag {
			values, err := primary.MGet(ctx, keys...).Result()
			if err != nil {
				return nil, err
			}
			for i, value := range values {
				if text, ok := value.(string); ok {
					found[keys[i]] = text
				}
			}
		}
	}
	return found, nil
}

// checkReply requires a reply of the worker's function "both", to words that start with the markers, to show whole
// records only: in both states, every word has the tally of one prefix. It returns that prefix.
func checkReply(reply string, words []string, text *text, sent int64) (read prefix, err error) {
	var rows [][3]json.RawMessage
	if err := json.Unmarshal([]byte(reply), &rows); err != nil || len(rows) != len(words) {
		return read, fmt.Errorf("%w: %d words got the reply %.200q", errWrong, len(words), reply)
	}
	for p := range read {
		if err := json.Unmarshal(rows[p][1], &read[p]); err != nil || read[p] < 0 || read[p] > sent {
			return read, fmt.Errorf("%w: a query shows %s records of partition %d, which has %d", errWrong, rows[p][1], p, sent)
		}
	}
	for i, word := range words {
		want := fmt.Sprintf("[%q %d %d]", word, text.value("counts", word, read), text.value("letters", word, read))
		if text.count(word, read) == 0 {
			want = fmt.Sprintf("[%q null null]", word)
		}
		if got := fmt.Sprintf("%s", rows[i]); got != want {
			return read, fmt.Errorf("%w: a query that shows %v records has %s, want %s", errWrong, read, got, want)
		}
	}
	return read, nil
}
