package jsonscan

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestIntAgreesWithExactArithmetic(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	edges := []uint64{0, 1, 120, 128, 255, 1 << 31, 1 << 53, 1 << 63, math.MaxUint64 / 10, math.MaxUint64}
	for range 20_000 {
		n := new(big.Int).SetUint64(edges[rng.IntN(len(edges))])
		digits := n.Abs(n.Add(n, big.NewInt(rng.Int64N(3)-1))).String()
		text := []string{"", "-"}[rng.IntN(2)]
		if point := 1 + rng.IntN(len(digits)); rng.IntN(2) == 0 {
			text += fmt.Sprintf("%s.%s0e%+d", digits[:point], digits[point:], len(digits)-point+rng.IntN(5)-2)
		} else {
			text += digits + []string{"", "", ".0", ".5", "0E-1", "e1"}[rng.IntN(6)]
		}
		if !json.Valid([]byte(text)) {
			continue // 00E-1
		}
		checkInt[int8](t, text, math.MinInt8, math.MaxInt8)
		checkInt[uint8](t, text, 0, math.MaxUint8)
		checkInt[int32](t, text, math.MinInt32, math.MaxInt32)
		checkInt[int64](t, text, math.MinInt64, math.MaxInt64)
		checkInt[uint64](t, text, 0, math.MaxUint64)
	}
}

func checkInt[I Integer](t *testing.T, text string, least int64, most uint64) {
	t.Helper()
	exact, _ := new(big.Rat).SetString(text)
	var want error
	switch {
	case !exact.IsInt():
		want = errFraction
	case exact.Num().Cmp(big.NewInt(least)) < 0 || exact.Num().Cmp(new(big.Int).SetUint64(most)) > 0:
		want = errRange
	}
	got, err := Int[I]([]byte(text))
	if !errors.Is(err, want) || err == nil && fmt.Sprint(got) != exact.Num().String() {
		t.Fatalf("Int[%T](%s) = %v, %v; want %v, %v", got, text, got, err, exact.RatString(), want)
	}
}
