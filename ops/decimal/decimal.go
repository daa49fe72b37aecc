// Package decimal sums exact decimal numbers, such as money. No value passes through a float, and none is rounded.
package decimal

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/ops/internal/accumulate"
	"github.com/gotrident/go-trident/tuple"
)

// maxDigits bounds each side of the point, and with it the work that any input can cause.
const maxDigits = 64

// A Decimal has up to 64 digits before its point and 64 after. It keeps trailing zeros, so 1.10 + 2.20 is 3.30. The
// zero value is 0. Compare two with [Decimal.Cmp], not ==.
type Decimal struct {
	// value is never changed, since copies share a large coefficient. Its exponent is at most 0, and 0 has no sign.
	value apd.Decimal
}

// FromInt is n as a decimal.
func FromInt(n int64) (d Decimal) {
	d.value.SetInt64(n)
	return d
}

// Sum adds up a field. A total with more than 64 digits before its point is an [ops.ErrOverflow].
func Sum(in, out tuple.Field[Decimal]) ops.Combiner {
	init := ops.Map(in, out, func(d Decimal) Decimal { return d })
	init.Name = "decimal.Sum"
	return accumulate.Combiner(init, func(total, value *Decimal) (int, error) {
		sum, err := total.Add(*value)
		if err == nil {
			*total = sum
		}
		return 0, err
	})
}

// Add is d + e, or an [ops.ErrOverflow] if that has too many digits.
func (d Decimal) Add(e Decimal) (sum Decimal, err error) {
	if _, err := apd.BaseContext.Add(&sum.value, &d.value, &e.value); err != nil || !sum.settle() {
		return Decimal{}, errOverflow(d.String(), "+", e.String())
	}
	return sum, nil
}

// Mul is d × e, or an [ops.ErrOverflow] if that has too many digits.
func (d Decimal) Mul(e Decimal) (product Decimal, err error) {
	if _, err := apd.BaseContext.Mul(&product.value, &d.value, &e.value); err != nil || !product.settle() {
		return Decimal{}, errOverflow(d.String(), "*", e.String())
	}
	return product, nil
}

func errOverflow(a, operator, b string) error {
	return fmt.Errorf("%w: %s %s %s has more than %d digits before or after the point", ops.ErrOverflow, a, operator, b, maxDigits)
}

// settle drops the sign of a new 0, and reports whether the value is within the bounds.
func (d *Decimal) settle() bool {
	v := &d.value
	v.Negative = v.Negative && !v.IsZero()
	return v.Exponent >= -maxDigits && (v.Coeff.IsUint64() || v.NumDigits()+int64(v.Exponent) <= maxDigits)
}

// Cmp is -1, 0 or 1 as d is less than, equal to or greater than e.
func (d Decimal) Cmp(e Decimal) int { return d.value.Cmp(&e.value) }

// String has every digit, and no exponent.
func (d Decimal) String() string { return d.value.Text('f') }

// MarshalJSON writes a string, since many readers of JSON would turn a number into a float.
func (d Decimal) MarshalJSON() ([]byte, error) {
	return append(d.value.Append([]byte{'"'}, 'f'), '"'), nil
}

// UnmarshalJSON reads a number, or a string that holds one.
func (d *Decimal) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	if len(data) >= 2 && data[0] == '"' && data[len(data)-1] == '"' {
		data = data[1 : len(data)-1]
	}
	if bytes.IndexByte(data, '\\') >= 0 {
		return d.unmarshalEscaped(data)
	}
	return d.UnmarshalText(data)
}

// MarshalText leaves out trailing zeros, so that 1.5 and 1.50 are one group key.
func (d Decimal) MarshalText() ([]byte, error) {
	text := d.String()
	if d.value.Exponent < 0 {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return []byte(text), nil
}
