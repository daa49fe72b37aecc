// Package memgroup is a [groups.Group] in memory, for quick tests and the simulation. It starts no goroutine, and works
// inside testing/synctest if the cluster is made there.
package memgroup
