// Package memcachedstate keeps states in one or more Memcached servers.
//
// Each server is one shard, and each group key one item, state:key. Memcached cannot write several keys in one step,
// so a job cannot fence its predecessor or undo a batch there, and gets Storm's guarantees and no more. It cannot list
// keys either, and loses them all when it restarts.
package memcachedstate
