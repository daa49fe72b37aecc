package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

func (job *jobStatus) print(w io.Writer) error {
	title := "Job " + shown(job.Job) + ", alone"
	if job.Group != "" {
		title = "Job " + shown(job.Job) + ", in the group " + shown(job.Group)
	}
	if job.Lag != nil {
		title += ", with a lag of " + shownLag(job.Lag)
	}
	all := table{{title}}
	for _, part := range []table{job.memberTable(), job.laneTable(), job.positionTable(), job.stateTable()} {
		if len(part) > 1 {
			all = slices.Concat(all, table{{}}, withoutEmptyColumns(part))
		}
	}
	if len(job.Notes) > 0 {
		all.add()
	}
	for _, note := range job.Notes {
		all.add(note)
	}
	return all.print(w)
}

// withoutEmptyColumns takes a table with a heading.
func withoutEmptyColumns(t table) table {
	kept := make(table, len(t))
	for column := range t[0] {
		if slices.ContainsFunc(t[1:], func(row []string) bool { return row[column] != "" }) {
			for i, row := range t {
				kept[i] = append(kept[i], cmp.Or(row[column], none))
			}
		}
	}
	return kept
}

func shownIfAny(text string) string {
	if text == "" {
		return ""
	}
	return shown(text)
}

func shownLag(lag *int64) string {
	if lag == nil {
		return ""
	}
	return strconv.FormatInt(*lag, 10)
}

func (job *jobStatus) memberTable() table {
	t := table{{"MEMBER", "LANES"}}
	for _, m := range job.Members {
		lanes := make([]string, len(m.Lanes))
		for i, lane := range m.Lanes {
			lanes[i] = shown(lane)
		}
		t.add(shown(m.Member), strings.Join(lanes, " "))
	}
	return t
}

func (job *jobStatus) laneTable() table {
	t := table{{"LANE", "LAST OWNER", "EPOCH", "TXID", "COMMITTED", "WATERMARK", "LOG"}}
	for _, lane := range job.Lanes {
		epoch, txid, watermark, log := fmt.Sprint(lane.Epoch), fmt.Sprint(lane.TxID), "", shown(lane.Log)
		if !lane.LogFound {
			if epoch, log = "", log+" (not read)"; lane.TxID == 0 {
				txid = ""
			}
		}
		if lane.Open {
			txid += " (next is open)"
		}
		if !lane.Watermark.IsZero() {
			watermark = shownTime(lane.Watermark)
		}
		t.add(shownIfAny(lane.Lane), shownIfAny(lane.Owner), epoch, txid, shownTime(lane.Committed), watermark, log)
	}
	return t
}

func (job *jobStatus) positionTable() table {
	t := table{{"LANE", "STREAM", "PARTITION", "POSITION", "LAG"}}
	for _, lane := range job.Lanes {
		for _, p := range lane.Positions {
			at := shownValue(p.Position)
			if offset, ok := p.offset(); ok {
				at = fmt.Sprint(offset)
			}
			t.add(shownIfAny(lane.Lane), shown(p.Stream), shownIfAny(p.Partition), at, shownLag(p.Lag))
		}
	}
	return t
}

func (job *jobStatus) stateTable() table {
	t := table{{"STATE", "STORED AS"}}
	for _, state := range job.States {
		shape := "not found"
		if state.Found {
			shape = harmless(state.String())
		}
		if state.Left {
			shape += ", and no longer in the topology"
		}
		t.add(shown(state.State), shape)
	}
	return t
}
