// Package compat has no code. Its tests open the fixtures under testdata, which hold what jobs of earlier versions left
// in Redis and Kafka in the middle of a commit, and go on from them. docs/format.md has the rules.
package compat
