package ops_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

type jsonAdEvent struct {
	UserID    string `json:"user_id"`
	PageID    string `json:"page_id"`
	AdID      string `json:"ad_id"`
	AdType    string `json:"ad_type"`
	EventType string `json:"event_type"`
	EventTime int64  `json:"event_time,string"`
	IPAddress string `json:"ip_address"`
}

// jsonAdEvents are flat records of about 250 bytes, as in the Yahoo Streaming Benchmark.
func jsonAdEvents(shuffled bool) [][]byte {
	rng := rand.New(rand.NewPCG(1, 1))
	uuid := func() string {
		return fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", rng.Uint32(), rng.IntN(1<<16), rng.IntN(1<<16), rng.IntN(1<<16), rng.Int64N(1<<48))
	}
	docs := make([][]byte, 1024)
	for i := range docs {
		pairs := []string{
			`"user_id": "` + uuid() + `"`, `"page_id": "` + uuid() + `"`, `"ad_id": "` + uuid() + `"`,
			`"ad_type": "` + []string{"banner", "modal", "sponsored-search", "mail", "mobile"}[rng.IntN(5)] + `"`,
			`"event_type": "` + []string{"view", "click", "purchase"}[rng.IntN(3)] + `"`,
			fmt.Sprintf(`"event_time": "%d"`, 1_767_225_600_000+int64(i)), `"ip_address": "1.2.3.4"`,
		}
		if shuffled {
			rng.Shuffle(len(pairs), func(a, b int) { pairs[a], pairs[b] = pairs[b], pairs[a] })
		}
		docs[i] = []byte("{" + strings.Join(pairs, ", ") + "}")
	}
	return docs
}

func BenchmarkJSON(b *testing.B) {
	for _, bench := range []struct {
		name     string
		read     []int
		shuffled bool
	}{
		{"3 of 7 fields", []int{2, 4, 5}, false},
		{"all fields", []int{0, 1, 2, 3, 4, 5, 6}, false},
		{"3 of 7 fields in shuffled order", []int{2, 4, 5}, true},
	} {
		b.Run(bench.name, func(b *testing.B) {
			f, docs := ops.JSON[jsonAdEvent](tuple.Field[[]byte]("value")), jsonAdEvents(bench.shuffled)
			kernel, call := f.New(), &ops.Call{Rows: len(docs), In: f.In.Columns(), Out: make([]*tuple.Column, len(f.Out))}
			tuple.SetValues(call.In[0], docs)
			for _, i := range bench.read {
				call.Out[i] = tuple.NewColumn(f.Out[i].Type)
			}
			for b.Loop() {
				for _, i := range bench.read {
					call.Out[i].Reset()
				}
				if err := kernel(b.Context(), call); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(docs)), "ns/record")
		})
	}
	b.Run("encoding/json", func(b *testing.B) {
		docs := jsonAdEvents(false)
		for b.Loop() {
			for _, doc := range docs {
				if err := json.Unmarshal(doc, new(jsonAdEvent)); err != nil {
					b.Fatal(err)
				}
			}
		}
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(docs)), "ns/record")
	})
}
