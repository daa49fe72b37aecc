//go:build integration && !chaos

package trident_test

const longAbuse = false
