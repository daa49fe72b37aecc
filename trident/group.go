package trident

import (
	"fmt"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/tuple"
)

// WithGroup makes the job one copy of many, which divide its partitions and its keys between them. The stored keys and
// values stay as they are, and a job that has run alone goes on in the group. With a group that has no name the job runs
// alone, and first ends any group that it was in. By default it runs alone, and refuses to take over from a group.
func WithGroup(group groups.Group) Option {
	at := site()
	return func(s *settings) { s.Group, s.groupSite = group, at }
}

// PartitionedBy declares that the field's text is the key by which the producers have chosen each record's partition.
// In a group, a state whose key has the field then needs no topic. The job stops if a key comes in another partition, or
// if the number of partitions changes. For a job that runs alone it does nothing.
func (s *Stream) PartitionedBy(field tuple.Ref, partitioner groups.Partitioner) *Stream {
	key, err := schemaOf([]tuple.Ref{field})
	return s.then(&plan.Node{Op: plan.Partitioned, Site: site(), Fields: key, Partitioner: partitioner, Err: err})
}

// divide gives nil without a group.
func divide(graph plan.Graph, s settings) (*plan.Plan, error) {
	if s.Group == nil {
		return nil, nil
	}
	info := s.Group.Info()
	if info.Err != nil {
		return nil, &Mistake{Site: s.groupSite, Err: fmt.Errorf("trident.WithGroup: %w", info.Err)}
	}
	p, err := plan.Divide(graph, s.rules, s.Group)
	if err != nil && info.Name == "" {
		return &plan.Plan{Name: graph.Name}, nil // It only has to leave a group.
	}
	return p, err
}
