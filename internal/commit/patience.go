package commit

import "time"

const (
	firstDelay = 100 * time.Millisecond
	maxDelay   = 2 * time.Second
	// forgiveAfter is the number of commits in a row that clear the count of every culprit.
	forgiveAfter = 64
)

// patience counts failures.
type patience struct {
	streak   int            // failures since the last commit
	commits  int            // commits since the last failure
	retries  int            // failures with the remedy Retry since the last commit
	culprits map[string]int // the same by culprit, across commits
}

// fail counts a failure. It returns how long to wait, and how many tries its batch or its culprit has had.
func (p *patience) fail(f Fault) (delay time.Duration, tries int) {
	p.streak, p.commits = p.streak+1, 0
	if f.Remedy == Retry {
		if p.culprits == nil {
			p.culprits = map[string]int{}
		}
		p.retries++
		p.culprits[f.Culprit]++
		tries = max(p.retries, p.culprits[f.Culprit])
	}
	// Most faults are a lost connection, which the first retry cures.
	if n := max(p.streak, tries); n > 1 {
		delay = min(firstDelay<<min(n-2, 16), maxDelay)
	}
	return delay, tries
}

func (p *patience) progress() {
	p.streak, p.retries, p.commits = 0, 0, p.commits+1
	delete(p.culprits, "")
	if p.commits == forgiveAfter {
		clear(p.culprits)
	}
}
