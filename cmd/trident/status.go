package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/gotrident/go-trident/internal/ledger"
)

type jobStatus struct {
	Job       string `json:"job"`
	Group     string `json:"group,omitempty"`
	Moving    bool   `json:"moving,omitempty"`
	Resetting bool   `json:"resetting,omitempty"`
	// Lag is nil unless that of every partition is known.
	Lag     *int64        `json:"lag"`
	Lanes   []laneStatus  `json:"lanes"`
	Members []member      `json:"members,omitempty"`
	States  []stateStatus `json:"states"`
	// Notes say what is missing, and why.
	Notes []string `json:"notes,omitempty"`
}

type laneStatus struct {
	Lane      string     `json:"lane,omitempty"`
	Log       string     `json:"log"`
	LogFound  bool       `json:"log_found"`
	Owner     string     `json:"owner,omitempty"`
	Epoch     int64      `json:"epoch"`
	TxID      int64      `json:"txid"`
	Committed time.Time  `json:"committed,omitzero"`
	Open      bool       `json:"open,omitempty"`
	Watermark time.Time  `json:"watermark,omitzero"`
	Positions []position `json:"positions"`
}

type position struct {
	Stream    string          `json:"stream"`
	Partition string          `json:"partition"`
	Position  json.RawMessage `json:"position"`
	Lag       *int64          `json:"lag"`
}

type member struct {
	Member string   `json:"member"`
	Lanes  []string `json:"lanes"`
}

type stateStatus struct {
	State string `json:"state"`
	Found bool   `json:"found"`
	Left  bool   `json:"left,omitempty"`
	*ledger.Shape
}

// status prints all that it can learn, and fails afterwards if a server did not answer.
func (c *call) status(ctx context.Context, jobs []string) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	s, err := c.connectAll(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	if len(jobs) == 0 {
		if jobs, err = s.Jobs(ctx); err != nil {
			return err
		}
		if len(jobs) == 0 {
			return fmt.Errorf("no job was found in %s: give --redis, or name a job that has only its log in Kafka", s.where)
		}
	}
	var failed error
	for i, name := range jobs {
		job, err := s.status(ctx, name)
		if err != nil {
			if failed != nil {
				c.warn(failed)
			}
			failed = err
		}
		switch {
		case job == nil:
			continue
		case c.json:
			err = printJSON(c.out, job)
		default:
			if i > 0 {
				fmt.Fprintln(c.out)
			}
			err = job.print(c.out)
		}
		if err != nil {
			return err
		}
	}
	return failed
}

// status may give both a status and the error that left it incomplete.
func (s *servers) status(ctx context.Context, name string) (*jobStatus, error) {
	// Kafka gets half of the time, so that what Redis has can be shown while Kafka hangs.
	deadline, _ := ctx.Deadline()
	forKafka, cancel := context.WithTimeout(ctx, time.Until(deadline)/2)
	defer cancel()
	report, err := s.Inspect(forKafka, name)
	if err != nil && s.Outbox != nil && !errors.Is(err, ledger.ErrNotFound) {
		report, _ = ledger.Site{Stores: s.Stores}.Inspect(ctx, name)
	}
	if report == nil {
		return nil, s.locate(err)
	}
	job := describe(report)
	switch {
	case err != nil:
	case s.brokers != nil:
		err = s.addLag(forKafka, job)
	case len(job.topics()) > 0:
		job.Notes = append(job.Notes, "For the lag, give --kafka.")
	}
	if err != nil {
		err = fmt.Errorf("the status of job %q is incomplete: %w", name, err)
	}
	return job, err
}

func describe(r *ledger.Report) *jobStatus {
	job := &jobStatus{Job: r.Topology, Group: r.Group, Moving: r.Moving, Resetting: r.Resetting, States: []stateStatus{}}
	note := func(applies bool, text string) {
		if applies && !slices.Contains(job.Notes, text) {
			job.Notes = append(job.Notes, text)
		}
	}
	note(r.Resetting, "A reset has begun, and the job cannot start. If it was cut short, run trident reset again.")
	note(r.Moving, "A move has begun. If no copy is running, the next one finishes it.")
	owned := map[string][]string{}
	for _, lane := range r.Lanes {
		job.Lanes = append(job.Lanes, describeLane(lane))
		if r.Group != "" && lane.Member != "" {
			owned[lane.Member] = append(owned[lane.Member], lane.Name)
		}
		missing := !lane.Found && !r.Resetting
		note(missing && lane.Outbox, "A batch log is in Kafka, and was not read: it needs --kafka, and the job's --log-topic.")
		note(missing && !lane.Outbox, "A batch log is gone from Redis.")
	}
	for _, name := range slices.Sorted(maps.Keys(owned)) {
		job.Members = append(job.Members, member{name, owned[name]})
	}
	for _, state := range r.States {
		status := stateStatus{State: state.Name, Found: state.Found, Left: state.Left}
		if state.Found {
			status.Shape = &state.Shape
		}
		note(!state.Found && !r.Resetting, "A state is in no Redis that was given: give --redis once for each.")
		job.States = append(job.States, status)
	}
	return job
}

func describeLane(r ledger.LaneReport) laneStatus {
	lane := laneStatus{
		Lane: r.Name, Log: r.Log, LogFound: r.Found, Owner: r.Member, Epoch: r.Epoch, TxID: r.TxID, Committed: r.At.UTC(), Open: r.Open,
		Positions: []position{},
	}
	if lane.Log == "" {
		lane.Log = "kafka"
	}
	for stream, positions := range r.Streams {
		for partition, at := range positions {
			if stream != ledger.Clocks {
				lane.Positions = append(lane.Positions, position{Stream: stream, Partition: partition, Position: at})
			}
		}
	}
	if r.Found && r.Partition != "" && len(lane.Positions) == 0 {
		lane.Positions = append(lane.Positions, position{Stream: r.Input, Partition: r.Partition})
	}
	slices.SortFunc(lane.Positions, comparePositions)
	clock := struct{ Watermark int64 }{math.MinInt64}
	if json.Unmarshal(r.Streams[ledger.Clocks]["event"], &clock) == nil {
		// The ends of int64 stand for none yet and for the end of the input, and no time outside these years has JSON.
		if at := time.UnixMilli(clock.Watermark).UTC(); at.Year() >= 1 && at.Year() <= 9999 {
			lane.Watermark = at
		}
	}
	return lane
}
