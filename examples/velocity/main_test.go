package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func Example() {
	if err := run(context.Background(), os.Stdout, flags{rule: defaults}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 12:00:00 to 12:01:00  card 4242: 4 payments, 22.99 in all
	// 12:00:30 to 12:01:30  card 4242: 4 payments, 502.00 in all
	// not counted: batch 2, record 5: late: 2026-05-04T11:58:00Z is before the watermark, 2026-05-04T12:00:35Z
}

func pay(id, card string, second int, cents int64) string {
	return fmt.Sprintf(`{"id":%q,"card":%q,"at":"2026-05-04T12:00:%02dZ","cents":%d}`, id, card, second, cents)
}

func TestAlerts(t *testing.T) {
	twoInTwenty := rule{limit: 1, window: 20 * time.Second, slide: 10 * time.Second, lateness: 5 * time.Second}
	for name, c := range map[string]struct {
		batches [][]string
		want    string
	}{
		"no payment":             {nil, ""},
		"two cards":              {[][]string{{pay("a", "x", 20, 1), pay("b", "y", 21, 1)}}, ""},
		"a copy":                 {[][]string{{pay("a", "x", 20, 1)}, {pay("a", "x", 20, 1)}}, ""},
		"a window lacks its end": {[][]string{{pay("a", "x", 20, 1), pay("b", "x", 40, 1)}}, ""},
		"one window has both":    {[][]string{{pay("a", "x", 20, 5), pay("b", "x", 39, 100)}}, "12:00:20 to 12:00:40  card x: 2 payments, 1.05 in all\n"},
		"out of order": {
			[][]string{{pay("a", "y", 30, 1), pay("b", "x", 31, 10)}, {pay("c", "x", 26, 20)}},
			"12:00:20 to 12:00:40  card x: 2 payments, 0.30 in all\n",
		},
		"too late": {
			[][]string{{pay("a", "y", 30, 1), pay("b", "x", 31, 10)}, {pay("c", "x", 25, 20)}},
			"not counted: batch 2, record 1: late: 2026-05-04T12:00:25Z is before the watermark, 2026-05-04T12:00:26Z\n",
		},
		"absurd": {
			[][]string{{pay("a", "x", 20, 1), pay("b", "x", 21, 1<<63-1)}},
			"not counted: batch 1, record 2: FilterFunc(id, card, at, cents): bad record: no payment is of 9223372036854775807 cents\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			if err := printAlerts(t.Context(), &out, twoInTwenty, c.batches...); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(c.want, out.String()); diff != "" {
				t.Error(diff)
			}
		})
	}
}
