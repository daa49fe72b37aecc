package groups

// A Partitioner is the function by which producers choose a record's partition from its key.
type Partitioner string

// The partitioners of Kafka's common clients.
const (
	// Murmur2 is that of the Java client and of franz-go, and kafka-go's Murmur2Balancer.
	Murmur2 Partitioner = "murmur2"
	// CRC32 is that of librdkafka, and kafka-go's CRC32Balancer.
	CRC32 Partitioner = "crc32"
	// FNV1a is that of sarama, and kafka-go's Hash.
	FNV1a Partitioner = "fnv1a"
)
