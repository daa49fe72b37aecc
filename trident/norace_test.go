//go:build !race

package trident_test

const defaultSeeds = 200
