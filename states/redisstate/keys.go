package redisstate

import "github.com/gotrident/go-trident/states"

const clusterShards = 16

// A layout is what stands between a key's space and its name in one shard.
type layout string

func (s store) layout(shard int) layout {
	if s.cluster == nil {
		return ":"
	}
	// The letters put shard i near the middle of the i-th sixteenth of the slots, so that primaries with equal ranges
	// get equal shares. Bare numbers hash into clumps. Stored data depends on these tags: never change them.
	return [clusterShards]layout{
		":{0ax}:", ":{1oy}:", ":{2cx}:", ":{3bx}:", ":{4ex}:", ":{5zz}:", ":{6yz}:", ":{7xz}:",
		":{8wz}:", ":{9vz}:", ":{10qn}:", ":{11pn}:", ":{12bl}:", ":{13cl}:", ":{14un}:", ":{15tn}:",
	}[shard]
}

func (l layout) key(key states.Key) string { return key.Space + string(l) + key.Name }

func (l layout) size(key states.Key) int { return len(key.Space) + len(l) + len(key.Name) }

// probe is a key of the shard that is never written, among the job's own so that their ACL covers it.
func (l layout) probe() string { return "_trident" + string(l) + "$probe" }
