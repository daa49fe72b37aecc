package trident

import (
	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/internal/exec"
	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/report"
)

// Run does not retry an error with one of these in its chain.
var (
	// ErrReplaced says that another process has started the same topology, and has taken it over.
	ErrReplaced = ledger.ErrReplaced
	// ErrDataLost says that a store no longer holds what was committed to it.
	ErrDataLost = ledger.ErrDataLost
	// ErrIncompatible says that a store holds something which the topology cannot go on from, such as a state with
	// other key fields, or a value of the wrong shape.
	ErrIncompatible = ledger.ErrIncompatible
	// ErrTooManyBad says that a job which skips bad records has met more than it may.
	ErrTooManyBad = exec.ErrTooManyBad
	// ErrOtherPlan says that the members of the group run a topology which this copy cannot share the work with.
	ErrOtherPlan = groups.ErrOtherPlan
)

// A Mistake is something wrong with a topology or its options, and the file and line of the call at fault.
type Mistake = report.Mistake

// An OperatorError is the failure of one step of a topology. It names the step, and the record or the key at fault.
type OperatorError = report.OperatorError
