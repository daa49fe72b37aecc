// Package ledger keeps a job's records in its stores, and with them makes a batch take effect once.
//
// A [Ledger] is the writer: it takes the log over, fences and undoes what an earlier owner left, stages a batch and
// commits it. A [Reader] gives committed values to any process. Both need only [states.Store], so the protocol is
// written once for every store. docs/architecture.md explains it, and docs/format.md lists the records.
package ledger
