package states_test

import (
	"testing"

	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/statetest"
)

func TestMemoryConforms(t *testing.T) {
	statetest.Run(t, func(*testing.T) states.Store { return new(states.Memory) })
}
