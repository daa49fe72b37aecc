package exec

import (
	"maps"
	"sync"

	"github.com/gotrident/go-trident/internal/ledger"
)

// history is what a run knows of batches that have begun and not committed. It outlives the terms.
type history struct {
	mu      sync.Mutex
	batches map[int64]tries
}

type tries struct {
	count int
	// open is the range of the transactional streams, which every later try must have.
	open ledger.Streams
}

// resume keeps what still holds after a take-over.
func (h *history) resume(r ledger.Resume) {
	if h.batches == nil {
		h.batches = map[int64]tries{}
	}
	h.forget(r.TxID)
	if !r.Unbroken {
		for txid := range h.batches {
			h.remember(txid, nil)
		}
	}
	if r.Open != nil {
		h.remember(r.TxID+1, r.Open)
	}
}

func (h *history) get(txid int64) tries {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.batches[txid]
}

func (h *history) countTry(txid int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.batches[txid] = tries{h.batches[txid].count + 1, h.batches[txid].open}
}

func (h *history) remember(txid int64, open ledger.Streams) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.batches[txid] = tries{h.batches[txid].count, open}
}

func (h *history) forget(committed int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.batches, func(txid int64, _ tries) bool { return txid <= committed })
}
