package kafkaspout

import "context"

// Partitions names the partitions of every topic, in order.
func (s *spout) Partitions(ctx context.Context) ([]string, error) {
	topics, err := s.survey(ctx)
	if err != nil {
		return nil, classify(ctx, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var names []string
	for _, topic := range topics {
		// A broker may know of fewer than the one that was asked before.
		s.widths[topic.Name] = max(s.widths[topic.Name], len(topic.Partitions))
		for index := range s.widths[topic.Name] {
			names = append(names, partition{topic.Name, int32(index)}.name())
		}
	}
	return names, nil
}
