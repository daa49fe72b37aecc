// Package netyield lets goroutines that wait on sockets run beside ones that never wait.
//
// Go polls the network when a core has nothing else to run, and otherwise only every 10 ms. So while workers keep every
// core busy, each round trip to Kafka or a store, and each query, would take that long. [runtime.Gosched] does not help:
// the scheduler finds the same goroutine again before it polls.
package netyield
