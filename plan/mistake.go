package plan

import "fmt"

// A Mistake is something wrong with a topology. [Build] joins all that it finds into one error.
type Mistake struct {
	// Site is the call at fault, as file:line.
	Site string
	Err  error
}

func (m *Mistake) Error() string { return m.Site + ": " + m.Err.Error() }

func (m *Mistake) Unwrap() error { return m.Err }

type mistakes []error

func (m *mistakes) add(site, format string, args ...any) {
	*m = append(*m, &Mistake{site, fmt.Errorf(format, args...)})
}
