package plan

// An Op is what a node does.
type Op int

const (
	// Source starts the stream Name with the records of Spout.
	Source Op = iota
	// Request starts the DRPC function Name with one row, [Args].
	Request
	// Each applies Function.
	Each
	// Project keeps only Fields.
	Project
	// Shuffle moves rows between partitions, as Routing says. There are Tasks of them, or with 0, the default.
	Shuffle
	// Aggregate reduces the batch's rows with equal Fields to one, by Combiner.
	Aggregate
	// Persist merges rows into State, under the key Fields, by Combiner. Its input is an Aggregate.
	Persist
	// Query applies Function, which reads Static or else the state of Target, and expects the key Fields and the value Value.
	Query
	// Bolt runs the bolt Name in so many Tasks. Each of its inputs is a Shuffle.
	Bolt
	// Merge gives the rows of all its inputs, with the fields that they share. Each input is a Shuffle.
	Merge
	// Join pairs the batch's rows that agree in their keys. Each input is a Shuffle by its key.
	Join
	// EventTime keeps the rows whose time, the only input of Function, is not behind the watermark.
	EventTime
	// ProcessingTime adds the batch's time by the wall clock, as the only output of Function.
	ProcessingTime
	// Number adds each row's number from the counter Name, as the only output of Function.
	Number
	// Dedupe keeps the rows whose Fields State has not seen, and remembers those for Keep.
	Dedupe
	// Tap starts a stream at the Port of its input.
	Tap
	// DeadLetters starts the stream of the topology's bad records.
	DeadLetters
	// Publish sends its rows to Sink.
	Publish
	// Partitioned declares that Partitioner has chosen each record's partition from its one field of Fields.
	Partitioned
	// Send puts each row on the topic Name, in the partition that Fields choose, on its way to Target. Only [Divide]
	// makes one.
	Send
	// Receive gives the rows of one of the Tasks partitions of the topic Name. Its input is the Send.
	Receive
)

// A Port is a second way out of a node.
type Port int

const (
	// NewValues has each key that a batch has written to the state of a Persist, with its value.
	NewValues Port = iota
	// Closed has each key of a window of a Persist, with its value, when the window closes.
	Closed
	// Late has the rows that an EventTime does not keep.
	Late
)

// A Routing is where a Shuffle sends a row.
type Routing int

const (
	// ByKey brings rows with equal Fields to one partition. With no fields, that is all rows and partition 0.
	ByKey Routing = iota
	// Evenly gives each partition about as many rows.
	Evenly
	// ToAll gives each partition every row.
	ToAll
	// ByBatch gives a whole batch to one partition, and the next batch to the next.
	ByBatch
	// ByNumber sends a row to the partition that its one field of Fields names, modulo their number.
	ByNumber
	// InPlace leaves each row in its partition.
	InPlace
)

// A Part is how much of an aggregation a node does.
type Part int

const (
	// Whole takes rows and gives the results.
	Whole Part = iota
	// Partial takes rows and gives each partition's share.
	Partial
	// Final takes shares and gives the results.
	Final
)
