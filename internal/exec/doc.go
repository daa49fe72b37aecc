// Package exec runs a plan. It fills batches from the spouts, takes them through the stages on a pool of workers, and
// carries out the actions of package commit on a ledger. It also answers the plan's DRPC functions.
package exec
