//go:build chaos

package trident_test

const longAbuse = true
