package report

import "fmt"

// A Mistake is something wrong with a topology. Building it joins all that it finds into one error.
type Mistake struct {
	// Site is the call at fault, as file:line.
	Site string
	Err  error
}

func (m *Mistake) Error() string { return m.Site + ": " + m.Err.Error() }

func (m *Mistake) Unwrap() error { return m.Err }

// An OperatorError is the failure of one step of a topology.
type OperatorError struct {
	// Operator is the step as Explain shows it.
	Operator string
	// Site is the call that added the step, as file:line.
	Site string
	// Place is where the record at fault lies in its source, such as "orders.json:12", or else the key at fault. It is
	// empty if neither is known.
	Place string
	Err   error
}

func (e *OperatorError) Error() string {
	if e.Place == "" {
		return fmt.Sprintf("%s (%s): %v", e.Operator, e.Site, e.Err)
	}
	return fmt.Sprintf("%s (%s), at %s: %v", e.Operator, e.Site, e.Place, e.Err)
}

func (e *OperatorError) Unwrap() error { return e.Err }
