package tuple

import (
	"net/netip"
	"slices"
	"testing"
	"time"
)

func TestAllocationsInTheSteadyState(t *testing.T) {
	type row struct {
		Text  string
		N     int64 `default:"1"`
		F     float64
		Bytes []byte
		At    time.Time
		Addr  netip.Addr
	}
	const n = 100
	binding, pointer := mustBind[row](t), BindField[*int64]("n")
	values := slices.Repeat([]row{{`a:\b`, 1 << 60, 0.5, []byte("bytes"), time.Unix(1, 0), netip.IPv6Loopback()}}, n)
	pointers := slices.Repeat([]*int64{nil, new(int64(1))}, n/2)
	columns, out := binding.Schema().Columns(), binding.Schema().Columns()
	binding.Store(columns, values)
	columns[1].SetNull(n - 1)
	var (
		scratch []row
		loaded  []*int64
		key     []byte
		rows    = []int32{0, n - 1}
	)
	for _, c := range []struct {
		name string
		most float64
		run  func()
	}{
		{"Extend", 0, func() { Extend[string](out[0], n) }},
		{"SetValues", 0, func() { SetValues(out[0], append(Values[string](out[0]), "a")) }},
		{"AppendZeros", 0, func() { out[4].AppendZeros(n) }},
		{"AppendNulls", 0, func() { out[0].AppendNulls(n) }},
		{"Gather", 0, func() { out[1].Gather(columns[1], rows) }},
		{"Store", 0, func() { binding.Store(out, values) }},
		{"Store of pointers", 0, func() { pointer.Store(out[1:], pointers) }},
		{"Load", 0, func() { binding.Load(columns, n, &scratch) }},
		{"Load of pointers", 2, func() { pointer.Load(columns[1:], n, &loaded) }},
		{"Detach of strings", 1, func() { columns[0].Detach(0) }},
		{"Detach of bytes", 1, func() { columns[3].Detach(0) }},
		{"AppendKey", 0, func() { key, _ = AppendKey(key[:0], columns, 0) }},
		{"ParseKey", 1, func() { _ = ParseKey("word:12:0.5", out[:3]) }},
	} {
		got := testing.AllocsPerRun(10, func() {
			for _, column := range out {
				column.Reset()
			}
			c.run()
		})
		if got > c.most {
			t.Errorf("%s allocates %v times, want at most %v", c.name, got, c.most)
		}
	}
}
