package main

import "time"

// A database holds one row, and is slow. It needs no lock, because one committer task runs at a time.
type database struct {
	latency time.Duration
	calls   int
	row     row
}

type row struct{ txid, count int64 }

func (db *database) get() row {
	db.call()
	return db.row
}

func (db *database) put(r row) {
	db.call()
	db.row = r
}

func (db *database) call() {
	db.calls++
	time.Sleep(db.latency)
}
