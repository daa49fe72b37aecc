package kafkaspout

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// A Place is an offset in every partition, for [Config.Start] or [Config.Until].
type Place struct {
	kind    placeKind
	millis  int64
	group   string
	offsets map[string]int64
}

type placeKind int

const (
	nowhere placeKind = iota
	atEnd
	atTime
	atOffsets
	atGroup
)

// Latest is each partition's end. As a start, that is after the records that are committed when the stream first runs.
// As an end, it is after those that have been written when the job starts to read.
func Latest() Place { return Place{kind: atEnd} }

// At is each partition's first record whose timestamp is not before t, or [Latest] if it has none. A stream that is to
// end at a time still to come reads on until then.
func At(t time.Time) Place {
	// Kafka's times are whole milliseconds, and it gives negative ones other meanings.
	return Place{kind: atTime, millis: max(t.Add(time.Millisecond-1).UnixMilli(), 0)}
}

// Offsets names every partition, as in "orders/0", with the offset of the first record after the place: the first that
// a start reads, and that an end does not.
func Offsets(offsets map[string]int64) Place {
	return Place{kind: atOffsets, offsets: maps.Clone(offsets)}
}

// GroupOffsets is where a consumer group has committed, for a stream that takes over from it. It serves only as a
// start, and is refused while the group has members.
func GroupOffsets(group string) Place { return Place{kind: atGroup, group: group} }

// mistakes lists what is wrong with the place as a setting.
func (p Place) mistakes(setting string, topics []string) (mistakes []error) {
	if p.kind == atGroup && !legalGroup(p.group) {
		return []error{fmt.Errorf("kafkaspout.Config.%s has the group %.40q: give a name of 1 to %d bytes", setting, p.group, groupBytes)}
	}
	for _, name := range slices.Sorted(maps.Keys(p.offsets)) {
		if key, err := parsePartition(name); err != nil || !slices.Contains(topics, key.topic) {
			mistakes = append(mistakes, fmt.Errorf("kafkaspout.Config.%s has an offset for %q: give topic/partition, with one of Topics", setting, name))
		} else if p.offsets[name] < 0 {
			mistakes = append(mistakes, fmt.Errorf("kafkaspout.Config.%s has the offset %d for %q: give 0 or more", setting, p.offsets[name], name))
		}
	}
	return mistakes
}

// groupBytes is the longest string that Kafka's protocol carries.
const groupBytes = 1<<15 - 1

func legalGroup(name string) bool { return name != "" && len(name) <= groupBytes }
