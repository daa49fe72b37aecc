//go:build !race

package lanes

const defaultSeeds = 50
