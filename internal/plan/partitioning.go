package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gotrident/go-trident/tuple"
)

// A partitioning is what is known of where a node's rows lie. The zero value knows nothing.
type partitioning struct {
	single bool     // all rows are in partition 0
	keys   []string // rows that agree in these fields share a partition
	how    string   // for Explain, where neither holds
}

func (n *Node) partitioning() partitioning {
	if n.Op == Request || n.Input != nil && n.Root().Op == Request {
		return partitioning{single: true}
	}
	switch n.Op {
	case Source:
		return partitioning{how: "partitioned as read"}
	case Receive:
		return partitioning{how: "partitioned as received"}
	case DeadLetters:
		return partitioning{single: true}
	case Merge:
		return partitioning{how: "partitioned as its inputs are"}
	case Persist:
		return partitioning{}
	case Bolt:
		return partitioning{single: n.Tasks == 1}
	case Shuffle:
		switch n.Routing {
		case ByKey:
			return partitioning{single: len(n.Fields) == 0, keys: n.Fields.Names()}
		case Evenly:
			return partitioning{how: "spread evenly"}
		case ToAll:
			return partitioning{how: "every row in every partition"}
		case ByBatch:
			return partitioning{how: "each batch in one partition"}
		case ByNumber:
			return partitioning{how: "partitioned by the number in " + n.Fields[0].Name}
		}
	}
	if n.PerPartition && n.EmitsIfEmpty() {
		return partitioning{how: "a result in each partition"}
	}
	written := slices.Concat(n.Function.Out, n.Combiner.Init.Out)
	if slices.ContainsFunc(n.Input.spread.keys, func(key string) bool { return written.Index(key) >= 0 }) {
		return partitioning{}
	}
	return n.Input.spread
}

// groups reports whether rows with equal keys already share a partition.
func (p partitioning) groups(keys tuple.Schema) bool {
	return p.single || len(p.keys) > 0 && !slices.ContainsFunc(p.keys, func(key string) bool { return keys.Index(key) < 0 })
}

func (p partitioning) String() string {
	switch {
	case p.single:
		return "one partition"
	case len(p.keys) > 0:
		return "partitioned by " + strings.Join(p.keys, ", ")
	}
	return cmp.Or(p.how, "partitioned by no key")
}
