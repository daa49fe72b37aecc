package kafkastate

// A stretch sums up the record batches of the log topic whose last offsets lie in a range.
type stretch struct {
	from, to int64
	// latest has each lane's last record that is known to have committed.
	latest map[string]*logRecord
	// undecided has, by producer, the records that no marker follows.
	undecided map[int64][]*logRecord
	// commits says what each producer's first marker does, which decides its records from before the stretch.
	commits map[int64]bool
}

func newStretch(from, to int64) *stretch {
	return &stretch{from, to, map[string]*logRecord{}, map[int64][]*logRecord{}, map[int64]bool{}}
}

func (s *stretch) accept(r *logRecord) {
	if known := s.latest[r.lane]; known == nil || r.offset > known.offset {
		s.latest[r.lane] = r
	}
}

func (s *stretch) mark(producer int64, commits bool) {
	if _, seen := s.commits[producer]; !seen {
		s.commits[producer] = commits
	}
	if commits {
		for _, r := range s.undecided[producer] {
			s.accept(r)
		}
	}
	delete(s.undecided, producer)
}

// join extends a stretch by the one that follows it.
func join(s, next *stretch) *stretch {
	for producer, commits := range next.commits {
		s.mark(producer, commits)
	}
	for producer, records := range next.undecided {
		s.undecided[producer] = append(s.undecided[producer], records...)
	}
	for _, r := range next.latest {
		s.accept(r)
	}
	s.to = next.to
	return s
}
