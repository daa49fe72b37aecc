package decimal_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/ops/decimal"
	"github.com/gotrident/go-trident/ops/internal/combinertest"
	"github.com/gotrident/go-trident/tuple"
)

type charge struct{ Amount decimal.Decimal }

var nines = strings.Repeat("9", 64)

func parse(t *testing.T, text string) decimal.Decimal {
	t.Helper()
	d, err := decimal.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// decoder gives a function that reads the amounts with ops.JSON.
func decoder(t *testing.T, amounts ...string) func() ([]charge, error) {
	fn := ops.JSON[charge](tuple.Field[string]("value"))
	kernel, call := fn.New(), &ops.Call{Rows: len(amounts), In: fn.In.Columns(), Out: fn.Out.Columns()}
	for _, amount := range amounts {
		tuple.Extend[string](call.In[0], 1)[0] = `{"amount":` + amount + `}`
	}
	binding, _ := tuple.BindStruct[charge]()
	var charges []charge
	return func() ([]charge, error) {
		call.Out[0].Reset()
		err := kernel(t.Context(), call)
		return binding.Load(call.Out, call.Rows, &charges), err
	}
}

func TestFromJSON(t *testing.T) {
	const tooLong, notNumber = "more than 64 digits", "is not a decimal number"
	for text, want := range map[string]string{
		"0.1": "0.1", `"-12.50"`: "-12.50", "-0.00": "0.00", "1.5E3": "1500", "0e5": "0", "125e-5": "0.00125", `"\u0031"`: "1",
		"999999999999999999": "999999999999999999", "9999999999999999999": "9999999999999999999",
		"-" + nines + "." + nines: "-" + nines + "." + nines, "1e63": "1" + strings.Repeat("0", 63),
		"1e64": tooLong, "1e-65": tooLong, "9" + nines: tooLong, "1e999999999": tooLong, "1e-99999999999999999999": tooLong,
		strings.Repeat("7", 1<<20): tooLong,
		`""`:                       notNumber, `"NaN"`: notNumber, `"1,5"`: notNumber, `".5"`: notNumber, `"null"`: notNumber, "true": notNumber, "[1]": notNumber,
	} {
		got, err := decoder(t, text)()
		if err == nil && got[0].Amount.String() != want || err != nil && (!errors.Is(err, ops.ErrBadRecord) || !strings.Contains(err.Error(), " "+want)) {
			t.Errorf("%.40s gave %v, %v; want %s", text, got[0].Amount, err, want)
		}
	}
}

func TestSumAgreesWithFractions(t *testing.T) {
	for seed := range uint64(20) {
		random, want := rand.New(rand.NewPCG(seed, 0)), new(big.Rat)
		var amounts []string
		for range 200 {
			text := fmt.Sprintf("%d.%02d", (random.Int64()-1<<62)>>random.IntN(63), random.IntN(100))
			if seed%2 == 0 {
				text += fmt.Sprint("e", random.IntN(60)-30)
			}
			exact, _ := new(big.Rat).SetString(text)
			if want.Add(want, exact); random.IntN(2) == 0 {
				text = `"` + text + `"`
			}
			amounts = append(amounts, text)
		}
		charges, err := decoder(t, amounts...)()
		run, state := combinertest.Run[charge]{T: t, Combiner: decimal.Sum("amount", "total"), Seed: seed}, map[string]string{}
		for batch := range slices.Chunk(charges, 60) {
			err = errors.Join(err, run.Persist(state, batch))
		}
		var stored string
		err = errors.Join(err, json.Unmarshal([]byte(state[""]), &stored))
		if got, ok := new(big.Rat).SetString(stored); err != nil || !ok || got.Cmp(want) != 0 {
			t.Fatalf("the state has %s, want %s: %v", stored, want.FloatString(32), err)
		}
	}
}

func TestArithmetic(t *testing.T) {
	sum, _ := parse(t, "1.10").Add(parse(t, "-1.1"))
	product, _ := parse(t, "19.99").Mul(decimal.FromInt(-3))
	if got := fmt.Sprint(sum, product, sum.Cmp(decimal.Decimal{}), product.Cmp(sum)); got != "0.00 -59.97 0 -1" {
		t.Errorf("got %s", got)
	}
	run := combinertest.Run[charge]{T: t, Combiner: decimal.Sum("amount", "total")}
	_, tooFine := parse(t, "1e-64").Mul(parse(t, "0.1"))
	for _, err := range []error{tooFine, run.Persist(map[string]string{"": nines}, []charge{{decimal.FromInt(1)}})} {
		if !errors.Is(err, ops.ErrOverflow) {
			t.Errorf("got %v, want an overflow", err)
		}
	}
}

func TestEqualValuesAreOneKey(t *testing.T) {
	for text, want := range map[string]string{"1.50": "1.5", "100": "100", "100.00": "100", "-0.0": "0"} {
		if got, err := parse(t, text).MarshalText(); string(got) != want || err != nil {
			t.Errorf("%s has the key %s: %v", text, got, err)
		}
	}
}

func TestUsualAmountsAllocateNothingPerRow(t *testing.T) {
	decode := decoder(t, slices.Repeat([]string{"12.5", `"-0.99"`}, 512)...)
	charges, err := decode()
	step := (&combinertest.Run[charge]{T: t, Combiner: decimal.Sum("amount", "total")}).Steady(charges)
	if got := testing.AllocsPerRun(5, func() { _, err = decode(); step() }); got > 2 || err != nil {
		t.Errorf("1,024 rows take %v allocations: %v", got, err)
	}
}
