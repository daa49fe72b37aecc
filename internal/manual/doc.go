// Package manual has no code. Its tests check the README and the pages under docs: their links, and that every Go snippet
// compiles.
//
// A snippet with a package clause is a whole file. Any other sees the earlier ones of its page, and the imports and
// names of testdata/given.go, which stand for what the reader's program has.
package manual
