package report

import (
	"fmt"
	"strings"
	"unicode"
)

// Mermaid writes the diagram as a flowchart, with a box around each stage and a dotted arrow from a state to each step
// that reads it.
func (d Diagram) Mermaid() string {
	var boxes, arrows strings.Builder
	for _, stage := range d.Stages {
		fmt.Fprintf(&boxes, "  subgraph stage%d[%s]\n", stage.Number, mermaidLabel(fmt.Sprintf("stage %d: %s, %s", stage.Number, stage.Phase, stage.Partitioning)))
		for _, step := range stage.Steps {
			shape := "[%s]"
			if step.Writes != "" {
				shape = "[(%s)]"
			} else if len(step.Inputs) == 0 {
				shape = "([%s])"
			}
			fmt.Fprintf(&boxes, "    step%d"+shape+"\n", step.Number, mermaidLabel(step.Text))
			for _, input := range step.Inputs {
				fmt.Fprintf(&arrows, "  step%d --> step%d\n", input, step.Number)
			}
			if step.Reads != 0 {
				fmt.Fprintf(&arrows, "  step%d -.-> step%d\n", step.Reads, step.Number)
			}
		}
		boxes.WriteString("  end\n")
	}
	return "flowchart TD\n" + boxes.String() + arrows.String()
}

// mermaidLabel quotes text. Mermaid reads HTML, Markdown, icons, formulas and directives even between quotes, so all but
// a few signs become its numeric entities.
func mermaidLabel(text string) string {
	var b strings.Builder
	b.WriteByte('"')
	for i, r := range text {
		endsClause := r == ':' && strings.HasPrefix(text[i+1:], " ")
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" ,()", r) || endsClause {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	b.WriteByte('"')
	return b.String()
}
