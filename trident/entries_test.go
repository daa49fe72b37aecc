package trident_test

import (
	"testing"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/trident"
)

func TestAQueryListsAStateThatIsKeptInAHash(t *testing.T) {
	rdb, top := onMiniredis(t), trident.NewTopology("listing")
	words := top.NewStream("words", spouts.Fixed(word, []string{"a", "a"}))
	counts := words.GroupBy(word).PersistAggregate(redisstate.Opaque(rdb, "counts", states.WithHash("h")), counting)
	total := words.PersistAggregate(redisstate.Opaque(rdb, "total", states.WithHash("h")), counting)
	top.NewDRPCStream("counts").StateQuery(counts, ops.Entries(count, word)).Project(word, count)
	top.NewDRPCStream("total").StateQuery(total, ops.Entries(count)).Project(count)
	job := run(t, top)
	equal(t, "the groups", `[["a",2]]`, ask(t, job, "counts", ""))
	equal(t, "the ungrouped value", `[[2]]`, ask(t, job, "total", ""))
}
