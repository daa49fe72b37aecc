package report

// A Diagram is a plan as plain data, for drawing. Stages and steps have the numbers that Explain gives them.
type Diagram struct {
	Topology string
	Stages   []DiagramStage
	Warnings []string
}

// A DiagramStage is a run of steps that rows go through with no shuffle.
type DiagramStage struct {
	Number int
	// Phase is "parallel", "ordered" or "query".
	Phase        string
	Partitioning string
	Steps        []DiagramStep
}

// A DiagramStep is one step of a stream.
type DiagramStep struct {
	Number int
	Text   string
	// Inputs are the steps that hand it rows, and Reads is the one whose state it looks up, or 0.
	Inputs []int
	Reads  int
	// Stream names the stream that it starts, and Function the DRPC function.
	Stream, Function string
	// Writes names the state, sink or committer that it is, and Guarantee is what that promises.
	Writes, Guarantee string
}
