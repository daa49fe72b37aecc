//go:build integration || chaos

package chaos

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

const (
	eventBurst = 200
	// An event lies up to jitterSteps behind its burst, and a copy comes up to a burst later.
	jitterSteps   = 3
	latenessSteps = 6
	owners        = 300
)

var (
	firstBurst = time.Date(2005, time.March, 20, 0, 0, 0, 0, time.UTC)
	// An event that can be repaired lies so far ahead that it is never late, whenever it is fed back. Were it to move the
	// watermark then, all others would be.
	repairedAt = time.Date(2024, time.February, 29, 23, 30, 0, 0, time.UTC)
	// Long ids make a burst's commit take several writes.
	idPadding = strings.Repeat("-", 1000)
)

// An event is a usage or a payment, of a customer or a card.
type event struct {
	id, amount int64
	owner      string
	at         time.Time
}

// A letter is what the tests compare of a dead letter.
type letter struct {
	Place, Record   string
	Tombstone, Late bool
}

// events makes up a program's input, and notes what must become of each record. The load's lock guards it.
type events struct {
	seed  uint64
	topic string
	// step is the event time from one burst to the next.
	step time.Duration
	// format writes an event. Its arguments are the id, the owner, the time and the amount.
	format string
	amount func(int64) string
	// count is told of each distinct event that is good and on time, and sent of every copy too.
	count func(event)
	sent  func(e event, partition int, offset int64)

	// hasWatermark says that the job has one, so that an old event is sure to be late.
	hasWatermark bool
	counted      map[int64]bool
	letters      map[letter]bool
	repairs      map[string]event // by record
}

func (s *events) input() input {
	s.counted, s.letters, s.repairs = map[int64]bool{}, map[letter]bool{}, map[string]event{}
	return input{eventBurst, 500 * time.Millisecond, s.record}
}

func (s *events) lateness() time.Duration { return latenessSteps * s.step }

// watermark is the job's once it has read whole bursts.
func (s *events) watermark(all prefix) time.Time {
	return firstBurst.Add(time.Duration(all[0]/eventBurst-1)*s.step - s.lateness())
}

// event is the one that belongs in a place, whether or not it is sent there.
func (s *events) event(partition int, offset int64) event {
	id := offset*partitions + int64(partition)
	random := rand.New(rand.NewPCG(s.seed, uint64(id)))
	behind := time.Duration(random.Int64N(jitterSteps*s.step.Milliseconds())) * time.Millisecond
	if left := eventBurst - 1 - offset%eventBurst; left < 2 {
		behind = time.Duration(left) * time.Millisecond // Two close times end a burst, which fixes the watermark.
	}
	at := firstBurst.Add(time.Duration(offset/eventBurst)*s.step - behind)
	return event{id, 1 + random.Int64N(99_999), fmt.Sprint("o", random.IntN(owners)), at}
}

func (s *events) text(e event, amount string) string {
	return fmt.Sprintf(s.format, fmt.Sprint(e.id, idPadding), e.owner, e.at.Format(time.RFC3339Nano), amount)
}

func (s *events) record(partition int, offset int64) []byte {
	e := s.event(partition, offset)
	random := rand.New(rand.NewPCG(^s.seed, uint64(e.id)))
	switch roll := random.IntN(1000); {
	case offset%eventBurst >= eventBurst-2:
	case roll < 12:
		l := s.spoil(e, roll/2)
		l.Place = fmt.Sprintf("topic %q partition %d offset %d", s.topic, partition, offset)
		if s.letters[l] = true; l.Tombstone {
			return nil
		}
		return []byte(l.Record)
	case roll < 120:
		e = s.event(random.IntN(partitions), max(0, offset-random.Int64N(eventBurst)))
	}
	s.sent(e, partition, offset)
	s.countOnce(e)
	return []byte(s.text(e, s.amount(e.amount)))
}

func (s *events) countOnce(e event) {
	if !s.counted[e.id] {
		s.counted[e.id] = true
		s.count(e)
	}
}

// spoil makes a bad or late record, in one of six ways.
func (s *events) spoil(e event, way int) letter {
	switch {
	case way == 0:
		return letter{Tombstone: true}
	case way == 1:
		return letter{Record: fmt.Sprint("\xff\x00\xc3(", e.id)}
	case way == 2:
		return letter{Record: s.text(e, "-"+s.amount(e.amount))}
	case way == 3:
		e.id, e.at = -1-e.id, repairedAt
		record := s.text(e, fmt.Sprintf(`"%d,%03d"`, e.amount/1000, e.amount%1000))
		s.repairs[record] = e
		return letter{Record: record}
	case way == 4 && s.hasWatermark:
		e.at = firstBurst.AddDate(-1, 0, 0)
		return letter{Record: s.text(e, s.amount(e.amount)), Late: true}
	}
	return letter{Record: s.text(e, "1")[:40]}
}
