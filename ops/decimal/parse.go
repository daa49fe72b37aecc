package decimal

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/gotrident/go-trident/internal/jsonscan"
)

// Parse reads a number as JSON writes it, such as "-12.50" or "1e3".
func Parse(text string) (d Decimal, err error) {
	err = d.UnmarshalText([]byte(text))
	return d, err
}

// UnmarshalText is [Parse].
func (d *Decimal) UnmarshalText(text []byte) error {
	if !jsonscan.IsNumber(text) {
		return fmt.Errorf("%.40q is not a decimal number", string(text))
	}
	var parsed Decimal
	if !parsed.setShort(text) && !parsed.setLong(text) || !parsed.settle() {
		return fmt.Errorf("%.40q has more than %d digits before or after the point", string(text), maxDigits)
	}
	*d = parsed
	return nil
}

func (d *Decimal) unmarshalEscaped(inQuotes []byte) error {
	var text string
	if err := json.Unmarshal([]byte(`"`+string(inQuotes)+`"`), &text); err != nil {
		return err
	}
	return d.UnmarshalText([]byte(text))
}

// setShort takes the numbers that most inputs hold, for which apd would allocate.
func (d *Decimal) setShort(number []byte) bool {
	if len(number) > 18 {
		return false
	}
	var coefficient int64
	var exponent int32
	for i, b := range number {
		switch b {
		case 'e', 'E':
			return false
		case '.':
			exponent = int32(i + 1 - len(number))
		case '-':
		default:
			coefficient = coefficient*10 + int64(b-'0')
		}
	}
	d.value.SetFinite(coefficient, exponent)
	d.value.Negative = number[0] == '-'
	return true
}

// setLong checks the length and the exponent before any arithmetic, whose cost grows with both.
func (d *Decimal) setLong(number []byte) bool {
	const limit = 4 * maxDigits
	if len(number) > limit {
		return false
	}
	digits, exponent, _ := strings.Cut(strings.ToLower(string(number)), "e")
	power, err := strconv.Atoi(exponent)
	if exponent != "" && (err != nil || power < -2*limit || power > 2*limit) {
		return false
	}
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(digits, "-"), ".")
	power -= len(fraction)
	d.value.Negative, d.value.Exponent = number[0] == '-', int32(min(power, 0))
	_, ok := d.value.Coeff.SetString(whole+fraction+strings.Repeat("0", max(power, 0)), 10)
	return ok
}
