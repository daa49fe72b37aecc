package simulation

import "context"

type weighed struct{ Weight int64 }

// A committer adds its batch to the total outside, unless that has had the txid.
type committer struct {
	*world
	txid, sum int64
}

func (c *committer) Execute(_ context.Context, row weighed, _ func(struct{})) error {
	c.sum += row.Weight
	return nil
}

func (c *committer) Finish(ctx context.Context, _ func(struct{})) error {
	return c.pass(ctx, &call{what: "committer", store: true, advance: func() (bool, error) {
		if c.outside.txid < c.txid {
			c.outside.txid, c.outside.total = c.txid, c.outside.total+c.sum
		} else {
			c.count(committerSkipped)
		}
		return true, nil
	}})
}
