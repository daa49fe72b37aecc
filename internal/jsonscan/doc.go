// Package jsonscan validates a JSON object and finds chosen values in it, in one pass and without allocating.
// It accepts the objects that [encoding/json.Valid] accepts, and also one that follows a byte-order mark.
package jsonscan
