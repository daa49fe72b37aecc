//go:build chaos

package simulation

import "testing"

func TestMutantsOfLanes(t *testing.T) {
	catchAll(t, "./lanes", func(m mutant) verdict { return m.lanes }, 15)
}
