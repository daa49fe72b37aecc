package spouts

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// decodePosition gives the zero P for a partition that has not been read. It is strict, because another spout's
// position would otherwise pass for the start.
func decodePosition[P any](positions Positions, partition string) (P, error) {
	var position P
	stored, ok := positions[partition]
	if !ok {
		return position, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(stored))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&position); err != nil {
		return position, fmt.Errorf("the stored position of %q, %s, is not one of this spout's (%w): "+
			"put the earlier spout back, or give the stream a new name", partition, stored, err)
	}
	return position, nil
}

// encodePosition is for this package's position types, which always encode.
func encodePosition[P any](position P) json.RawMessage {
	encoded, err := json.Marshal(position)
	if err != nil {
		panic(err)
	}
	return encoded
}
