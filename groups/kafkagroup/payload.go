package kafkagroup

import (
	"bytes"
	"compress/flate"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/internal/assign"
)

// kind is the group's protocol type. Its number changes with the payloads, so that the coordinator keeps versions apart.
const kind = "go-trident-1"

// maxPayload bounds what one member's bytes may grow to.
const maxPayload = 64 << 20

// A bid is what a member tells the leader.
type bid struct {
	Member string
	Lanes  []groups.Lane
	// Held is what the member was given in its last Generation.
	Held       []groups.Lane
	Generation int32
}

// A payload is sent as a gob, which keeps any bytes of a name. It is compressed, because every member gets the whole
// assignment, and the coordinator stores all of them in one record.
type payload interface{ bid | groups.Assignment }

func encode[P payload](p P) ([]byte, error) {
	var packed bytes.Buffer
	w, err := flate.NewWriter(&packed, flate.DefaultCompression)
	if err == nil {
		err = errors.Join(gob.NewEncoder(w).Encode(p), w.Close())
	}
	return packed.Bytes(), err
}

func decode[P payload](packed []byte) (p P, err error) {
	if err := gob.NewDecoder(io.LimitReader(flate.NewReader(bytes.NewReader(packed)), maxPayload)).Decode(&p); err != nil {
		return p, fmt.Errorf("a member has sent what is not a %s payload (%s): keep other programs out of the group", kind, err.Error())
	}
	return p, nil
}

// lead turns the members' bids into their assignments, both by id. Of two that held a lane, the later one owns it.
func lead(packed map[string][]byte) (map[string][]byte, error) {
	if len(packed) == 0 {
		return nil, nil
	}
	var members []string
	var lanes []groups.Lane
	owners, since := map[groups.Lane]string{}, map[groups.Lane]int32{}
	for _, id := range slices.Sorted(maps.Keys(packed)) {
		b, err := decode[bid](packed[id])
		if err != nil {
			return nil, err
		}
		members, lanes = append(members, b.Member), append(lanes, b.Lanes...)
		for _, lane := range b.Held {
			if b.Generation >= since[lane] {
				owners[lane], since[lane] = b.Member, b.Generation
			}
		}
	}
	whole, err := encode(assign.Lanes(lanes, members, owners))
	assignments := map[string][]byte{}
	for id := range packed {
		assignments[id] = whole
	}
	return assignments, err
}
