// Package memcachedstate keeps states in one or more Memcached servers.
//
// Each server is one shard, and each group key one item, state:key. A job runs the same commit protocol here as on any
// store, with an undo list, and with its epoch and stamp in a guarded head key on each shard. What Memcached lacks is
// an atomic write of several keys. A write therefore lands key by key, each by compare-and-swap, and a replaced worker
// can still finish the one that it had begun on keys that its successor has not written.
//
// Memcached cannot list its keys, and loses them all when it restarts.
package memcachedstate
