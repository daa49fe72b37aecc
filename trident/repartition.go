package trident

import (
	"fmt"

	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/tuple"
)

// Shuffle spreads the rows evenly over the partitions.
func (s *Stream) Shuffle() *Stream {
	return s.repartition(&plan.Node{Site: site(), Routing: plan.Evenly})
}

// PartitionBy brings rows that agree in the fields to one partition: the same in every batch and process, for the same
// number of partitions.
func (s *Stream) PartitionBy(field tuple.Ref, more ...tuple.Ref) *Stream {
	key, err := schemaOf(append([]tuple.Ref{field}, more...))
	return s.repartition(&plan.Node{Site: site(), Name: "PartitionBy", Fields: key, Err: err})
}

// Partition sends each row to the partition that the field names, modulo their number. Null is partition 0.
func (s *Stream) Partition(number Field[int]) *Stream {
	return s.repartition(&plan.Node{Site: site(), Name: "Partition", Routing: plan.ByNumber, Fields: tuple.SchemaOf(number)})
}

// Global brings all rows to partition 0.
func (s *Stream) Global() *Stream { return s.repartition(&plan.Node{Site: site()}) }

// BatchGlobal brings all rows of a batch to one partition, and those of the next batch to the next.
func (s *Stream) BatchGlobal() *Stream {
	return s.repartition(&plan.Node{Site: site(), Routing: plan.ByBatch})
}

// Broadcast copies every row to every partition. The copies share what their fields point to, so do not change that.
func (s *Stream) Broadcast() *Stream {
	return s.repartition(&plan.Node{Site: site(), Routing: plan.ToAll})
}

func (s *Stream) repartition(n *plan.Node) *Stream {
	n.Op, n.Kept = plan.Shuffle, true
	return s.then(n)
}

// ParallelismHint sets the number of partitions since the stream's last repartitioning or GroupBy, and has them all run
// at once, which suits functions that wait. That holds for every branch from there. If there was none since the stream
// came from a spout, a state, a bolt, a merge or a join, it is a Shuffle into so many. The default is the job's
// parallelism, and a DRPC stream has one partition whatever it asks for.
func (s *Stream) ParallelismHint(partitions int) *Stream {
	at := site()
	if partitions < 1 || partitions > plan.MaxTasks {
		return s.repartition(&plan.Node{Site: at, Err: fmt.Errorf("ParallelismHint(%d): give 1 to %d", partitions, plan.MaxTasks)})
	}
	for n := s.node; n.Input != nil && n.Op != plan.Bolt && n.Op != plan.Tap && len(n.MoreInputs) == 0; n = n.Input {
		if n.Op == plan.Shuffle {
			n.Tasks, n.Kept = partitions, true
			return s
		}
	}
	return s.repartition(&plan.Node{Site: at, Routing: plan.Evenly, Tasks: partitions})
}
