package ledger

import (
	"context"

	"github.com/gotrident/go-trident/states"
)

// A Pulse tells the other lanes of a group how far one lane's event time is. It is a hint: one that is stale or lost
// holds windows open or makes records late, and changes no count of those that are on time.
type Pulse struct {
	Layout string `json:"layout"`
	// Mark is the latest time less the lateness, in Unix milliseconds.
	Mark  int64 `json:"mark"`
	Idle  bool  `json:"idle,omitempty"`
	Ended bool  `json:"ended,omitempty"`
}

func (y *Layout) pulseKey(lane string) states.Key {
	return states.Key{Space: space, Name: "pulse:" + y.topology + ":" + lane}
}

// PostPulses stores some lanes' pulses, by their names. One that arrives late is stale until its lane sees that, and
// posts again.
func (y *Layout) PostPulses(ctx context.Context, home states.Store, pulses map[string]Pulse) error {
	var puts []states.Put
	for lane, pulse := range pulses {
		pulse.Layout = y.ID
		puts = append(puts, states.Put{Key: y.pulseKey(lane), Value: encode(pulse)})
	}
	return home.Write(ctx, 0, always, puts)
}

// ReadPulses gives those that the lanes have posted in this layout.
func (y *Layout) ReadPulses(ctx context.Context, home states.Store, lanes []string) (map[string]Pulse, error) {
	keys := make([]states.Key, len(lanes))
	for i, lane := range lanes {
		keys[i] = y.pulseKey(lane)
	}
	found, err := home.Get(ctx, 0, keys)
	pulses := map[string]Pulse{}
	for i, data := range found {
		if pulse, _ := decode[Pulse](keys[i], data); pulse != nil && pulse.Layout == y.ID {
			pulse.Layout = ""
			pulses[lanes[i]] = *pulse
		}
	}
	return pulses, err
}
