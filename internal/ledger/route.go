package ledger

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"hash/fnv"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/gotrident/go-trident/groups"
)

// A Routing says which of an input's lanes writes a key.
type Routing struct {
	// Fields are the places in the key of those that choose the lane. Nil stands for the whole key.
	Fields []int `json:"fields,omitempty"`
	// By is the producers' partitioner, if the input is a stream.
	By groups.Partitioner `json:"by,omitempty"`
}

// Lane gives the key's, of so many.
func (r Routing) Lane(key string, lanes int) int {
	if lanes <= 1 {
		return 0
	}
	if len(r.Fields) > 0 {
		picked := keyField(key, r.Fields[0])
		for _, place := range r.Fields[1:] {
			picked += ":" + keyField(key, place)
		}
		key = picked
	}
	if r.By == "" {
		// The low bits choose the shard.
		return int(xxhash.Sum64String(key) >> 32 * uint64(lanes) >> 32)
	}
	text := []byte(strings.NewReplacer(`\\`, `\`, `\:`, `:`).Replace(key))
	switch r.By {
	case groups.Murmur2:
		return int(murmur2(text)&0x7fffffff) % lanes
	case groups.CRC32:
		return int(crc32.ChecksumIEEE(text) % uint32(lanes))
	}
	h := fnv.New32a()
	h.Write(text)
	lane := int(int32(h.Sum32())) % lanes
	return max(lane, -lane)
}

// keyField gives a field as it stands in the key, with its escapes.
func keyField(key string, place int) string {
	start := 0
	for i := 0; i < len(key); i++ {
		switch {
		case key[i] == '\\':
			i++
		case key[i] != ':':
		case place == 0:
			return key[start:i]
		default:
			start, place = i+1, place-1
		}
	}
	return key[start:]
}

// murmur2 is MurmurHash2 with Kafka's seed.
func murmur2(data []byte) uint32 {
	const m = 0x5bd1e995
	h := 0x9747b28c ^ uint32(len(data))
	for ; len(data) >= 4; data = data[4:] {
		k := binary.LittleEndian.Uint32(data) * m
		h = h*m ^ (k^k>>24)*m
	}
	if len(data) > 0 {
		var tail [4]byte
		copy(tail[:], data)
		h = (h ^ binary.LittleEndian.Uint32(tail[:])) * m
	}
	h = (h ^ h>>13) * m
	return h ^ h>>15
}

// A route tells a reader which lanes write a state. It is zero in a job that has never moved.
type route struct {
	Generation int64  `json:"generation"`
	ID         string `json:"id"`
	// Input and Lanes are zero if the job runs alone.
	Input string `json:"input,omitempty"`
	Lanes int    `json:"lanes,omitempty"`
	Routing
}

func (r route) lane(topology string, partition int) lane {
	name := topology + ":" + cmp.Or(r.ID, firstID)
	if r.Lanes > 0 {
		name += "." + strconv.Itoa(partition)
	}
	return lane(name)
}

// name is a lane's, for people.
func (r route) name(partition int) string {
	if r.Lanes == 0 {
		return ""
	}
	return LaneName(r.Input, partition)
}

// checkOwned refuses a batch with a key of another lane. Only a declared partitioning can be wrong.
func (l *Ledger) checkOwned(changes []change) error {
	for _, c := range changes {
		r := &c.state.route
		if r.By == "" || c.state.shape.Use == IndexUse {
			continue
		}
		if owner := r.Lane(c.key(), r.Lanes); owner != l.cfg.Place.Partition {
			return incompatible("key %.200q came in lane %s, but %s puts it in %s: give PartitionedBy the producers' key and partitioner, or drop it",
				c.state.key(c.key()), l.cfg.Place, r.By, r.name(owner))
		}
	}
	return nil
}

// IndexUse is the [Shape.Use] of an index, whose entries other than a group's sessions belong to one lane each.
const IndexUse = "index"
