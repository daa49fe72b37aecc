package commit

import "fmt"

// A Machine orders a job's batches. It keeps these invariants:
//
//   - Batches start in txid order, one fills at a time, and at most MaxPending are open.
//   - A batch commits only after the one before it has.
//   - When a batch fails, it and all later ones are dropped, and the earlier ones still commit.
//   - After any failure nothing starts until the log has been taken over again, since a write's outcome may be unknown.
type Machine struct {
	// MaxPending is the number of batches that may be open at once, at least 1.
	MaxPending int
	// Retries is how often a fault with the remedy Retry is tried again.
	Retries int

	owner     bool    // the log has been taken over, and no failure has ended the term
	committed int64   // the last committed txid
	open      []phase // of the batches after it
	ended     bool    // the input has no more
	stopping  bool
	fault     *Fault // of the earliest batch that has failed in this term
	patience  patience
}

type phase int

const (
	filling phase = iota
	processing
	processed
	committing
)

// Step takes an event, and returns what to do about it. A job begins with the action TakeOver.
func (m *Machine) Step(e Event) []Action {
	switch at := e.TxID - m.committed - 1; {
	case e.Kind == TookOver:
		m.owner, m.committed, m.open, m.ended, m.fault = true, e.TxID, nil, false, nil
	case e.Kind == Stopping:
		m.stopping = true
		if !m.owner {
			return []Action{{Kind: Finish}}
		}
	case !m.owner:
		return []Action{m.recover(e.Fault)}
	case at < 0 || at >= int64(len(m.open)):
		return nil // The batch was dropped.
	case e.Kind == Sealed:
		m.open[at] = processing
	case e.Kind == Ended:
		m.open, m.ended = m.open[:at], true
	case e.Kind == Processed:
		m.open[at] = processed
	case e.Kind == Committed:
		m.open, m.committed = m.open[1:], e.TxID
		if !e.Partial {
			m.patience.progress()
		}
	case e.Kind == Failed:
		m.open, m.fault = m.open[:at], &e.Fault
		return append([]Action{{Kind: Drop, TxID: e.TxID}}, m.advance()...)
	}
	return m.advance()
}

func (m *Machine) advance() (actions []Action) {
	n := len(m.open)
	if n > 0 && m.open[0] == processed {
		m.open[0] = committing
		actions = append(actions, Action{Kind: Commit, TxID: m.committed + 1})
	}
	switch {
	case m.fault == nil && !m.ended:
		if n < m.MaxPending && (n == 0 || m.open[n-1] != filling) {
			m.open = append(m.open, filling)
			actions = append(actions, Action{Kind: Start, TxID: m.committed + int64(n) + 1})
		}
	case n > 0:
	case m.fault != nil:
		actions = append(actions, m.recover(*m.fault))
	default:
		actions = append(actions, Action{Kind: Finish})
	}
	return actions
}

func (m *Machine) recover(f Fault) Action {
	m.owner = false
	delay, tries := m.patience.fail(f)
	switch {
	case m.stopping && f.Remedy == Wait:
		return Action{Kind: Finish} // The next run does the batch again.
	case m.stopping || f.Remedy == None:
		return Action{Kind: Finish, Err: f.Err}
	case f.Remedy == Retry && tries > m.Retries:
		return Action{Kind: Finish, Err: fmt.Errorf("gave up after try %d: %w", tries, f.Err)}
	}
	return Action{Kind: TakeOver, Delay: delay, Err: f.Err}
}
