package kafkagroup

import (
	"sync"
	"time"

	"github.com/gotrident/go-trident/groups"
)

// A lease tells the copy its assignment, and the zero one while the coordinator may have dropped it. It has a timer of
// its own, so a request that hangs cannot delay that. It is safe for concurrent use.
type lease struct {
	tell    func(groups.Assignment)
	timeout time.Duration

	mu         sync.Mutex
	assignment *groups.Assignment // nil if there is none to go back to
	told       bool
	until      time.Time
	timer      *time.Timer
}

func newLease(tell func(groups.Assignment), timeout time.Duration) *lease {
	l := &lease{tell: tell, timeout: timeout}
	l.timer = time.AfterFunc(timeout, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if !time.Now().Before(l.until) {
			l.withdraw()
		}
	})
	return l
}

func (l *lease) withdraw() {
	if l.told {
		l.told = false
		l.tell(groups.Assignment{})
	}
}

// grant gives a new generation's assignment.
func (l *lease) grant(a groups.Assignment) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.extend(time.Now())
	l.assignment, l.told = &a, true
	l.tell(a)
}

// renew notes that the coordinator knew the member when a request was sent. If the generation was still the member's,
// an assignment that was withdrawn for silence holds again.
func (l *lease) renew(sent time.Time, current bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.extend(sent); current && !l.told && l.assignment != nil && time.Now().Before(l.until) {
		l.told = true
		l.tell(*l.assignment)
	}
}

func (l *lease) extend(from time.Time) {
	l.until = from.Add(l.timeout)
	l.timer.Reset(time.Until(l.until))
}

// revoke ends the assignment for good.
func (l *lease) revoke() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.timer.Stop()
	l.assignment = nil
	l.withdraw()
}
