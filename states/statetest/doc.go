// Package statetest checks that a store keeps the contract of [states.Store], as far as its [states.StoreInfo] says
// that it does. Every built-in store passes it.
package statetest
