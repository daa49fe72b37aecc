// Package drpc calls and serves functions over Apache Storm's DRPC protocol:
// Thrift's framed transport and binary encoding, with one method that takes a
// function name and a string of arguments and returns a string.
//
// A [Server] answers with any [Handler], over Thrift and over Storm's HTTP routes, and
// a [Client] calls any DRPC server, Storm's included. [Ask] tells how fresh
// an answer is, and [Query] decodes its rows. The package knows nothing of topologies.
package drpc
