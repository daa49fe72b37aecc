// Package layers has no code. Its tests check which package may import which.
package layers
