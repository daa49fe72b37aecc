package spouts

import (
	"errors"
	"fmt"
	"io"
)

// failure names what an error of the user's code came from. A broken connection often wraps io.EOF, which must not
// pass for the end of the input, so the result never does.
func failure(what string, err error) error {
	switch {
	case !errors.Is(err, io.EOF):
		return fmt.Errorf("%s: %w", what, err)
	case errors.Is(err, ErrUnavailable):
		return fmt.Errorf("%s: %s: %w", what, err.Error(), ErrUnavailable)
	default:
		return fmt.Errorf("%s: %s", what, err.Error())
	}
}
