package ledger

import "fmt"

// An epoch names one take-over. Every write requires its writer's.
type epoch struct {
	Generation int64  `json:"generation"`
	N          int64  `json:"n"`
	Owner      string `json:"owner"`
}

// A stamp names one write. A shard that was never written has the empty stamp.
type stamp string

func (e epoch) stamp(serial int64) stamp {
	return stamp(fmt.Sprintf("%d.%d.%s.%d", e.Generation, e.N, e.Owner, serial))
}

// A head is a shard's own record. Every write to the shard requires it to be as the writer last left it, and changes it.
type head struct {
	Job   string   `json:"job"`   // the id
	Store string   `json:"store"` // the id, the same in all its shards
	Epoch epoch    `json:"epoch"`
	Stamp stamp    `json:"stamp"`
	Undo  undoList `json:"undo,omitzero"`
	// Undone is the highest txid that an undo may have left in a key. Only a log that has gone back is further below it
	// than by one.
	Undone int64 `json:"undone,omitempty"`
	// Purged is the last txid that deleted keys, which no log before the txid ahead of it can do without.
	Purged int64 `json:"purged,omitempty"`
	// Seed is the stamp of the last write of inherited values. While Stamp is the same, no batch is in the shard.
	Seed stamp `json:"seed,omitempty"`
	// Edits counts those that were made by hand. Each so changes the head under the shard's owner.
	Edits int64 `json:"edits,omitempty"`
}

// An undoList leads from a shard's stamp back to the one that it had before its latest txid.
type undoList struct {
	Base stamp `json:"base"`
	TxID int64 `json:"txid"`
	// First is the stamp of the txid's first write. The segments repeat it.
	First    stamp `json:"first"`
	Segments int   `json:"segments"`
}

// A verdict says how a shard stands to a commit.
type verdict int

const (
	clean  verdict = iota // it holds that commit and no more
	dirty                 // it also holds writes that its undo list takes back
	astray                // it has lost that commit, or is further ahead than can be undone
)

// against compares a shard with the stamp that it had at a commit.
func (h head) against(committed stamp) verdict {
	switch {
	case h.Stamp == committed, committed == "" && h.Stamp == h.Seed:
		return clean
	case h.Undo.TxID != 0 && h.Undo.Base == committed:
		return dirty
	}
	return astray
}

// howAstray names the likely cause of that verdict.
func (h head) howAstray(txid int64) string {
	switch at := max(h.Undo.TxID, h.Undone-1, h.Purged-1); {
	case at > txid:
		return fmt.Sprintf("is at txid %d, but the log only at %d: the log was rolled back, by a failover or a restore", at, txid)
	case h.Stamp == "":
		return fmt.Sprintf("has no trace of txid %d: it was flushed, restarted without persistence, or evicts keys", txid)
	}
	return fmt.Sprintf("lacks writes that the log had taken by txid %d: it was rolled back, by a failover or a restore", txid)
}
