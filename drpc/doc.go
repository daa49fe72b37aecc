// Package drpc calls and serves functions over Apache Storm's DRPC protocol:
// Thrift's framed transport and binary encoding, with one method that takes a
// function name and a string of arguments and returns a string.
//
// A [Server] answers with any [Handler], and a [Client] calls any DRPC server,
// Storm's included. The package knows nothing of topologies.
package drpc
