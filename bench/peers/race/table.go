package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

type runner struct{ name, program string }

// A heat is the medians of one workload: ours first, and then each peer's.
type heat struct {
	workload string
	results  []result
}

func (r *rig) program(name string) string { return filepath.Join(r.dir, "bin", name) }

func (r *rig) runners() ([]runner, error) {
	names := map[string]string{"flink": "Flink", "kstreams": "Kafka Streams", "loop": "Go loop"}
	all := []runner{{"go-trident", r.program("job")}}
	for peer := range strings.FieldsSeq(r.peers) {
		if names[peer] == "" {
			return nil, fmt.Errorf("there is no peer %q: give flink, kstreams or loop", peer)
		}
		all = append(all, runner{names[peer], r.program(peer)})
	}
	return all, nil
}

func (r *rig) chosenWorkloads() (all []workload, err error) {
	for name := range strings.FieldsSeq(r.workloads) {
		w, err := named(name, r.records)
		if err != nil {
			return nil, err
		}
		all = append(all, w)
	}
	return all, nil
}

func (r *rig) table(ctx context.Context) error {
	runners, err := r.runners()
	if err != nil {
		return err
	}
	workloads, err := r.chosenWorkloads()
	if err != nil {
		return err
	}
	var heats []heat
	for _, w := range workloads {
		h, err := r.heat(ctx, w, runners)
		if err != nil {
			return err
		}
		heats = append(heats, h)
	}
	printResults(heats, runners)
	printTargets(heats)
	if r.chart == "" {
		return nil
	}
	return os.WriteFile(r.chart, chart(heats, runners), 0o644)
}

// heat lets the runners take turns, so that a slow spell of the machine falls on all of them.
func (r *rig) heat(ctx context.Context, w workload, runners []runner) (heat, error) {
	runs := make([][]result, len(runners))
	for round := range r.rounds {
		for i, who := range runners {
			got, err := r.try(ctx, trial{workload: w, command: []string{who.program, w.name}})
			if err != nil {
				return heat{}, fmt.Errorf("%s, %s: %w", w.name, who.name, err)
			}
			log.Printf("%s, round %d, %s: %v", w.name, round+1, who.name, got)
			runs[i] = append(runs[i], got)
		}
	}
	h := heat{workload: w.name}
	for _, results := range runs {
		h.results = append(h.results, medians(results))
	}
	return h, nil
}

// warm reads the topic, so that no runner pays for the disk or for the broker's compiler.
func (r *rig) warm(ctx context.Context, w workload) error {
	if _, err := r.prepare(ctx, w); err != nil {
		return err
	}
	_, err := r.run(ctx, fetching(w), r.redis.Options().Addr, r.program("job"), "fetch")
	return err
}

// medians leaves out the runs that lack a figure.
func medians(runs []result) result {
	median := func(figure func(result) float64) float64 {
		var values []float64
		for _, run := range runs {
			if value := figure(run); !math.IsNaN(value) {
				values = append(values, value)
			}
		}
		if slices.Sort(values); len(values) == 0 {
			return math.NaN()
		}
		return (values[len(values)/2] + values[(len(values)-1)/2]) / 2
	}
	return result{
		steady:      pace{median(func(r result) float64 { return r.steady.rate }), median(func(r result) float64 { return r.steady.cpu })},
		whole:       pace{median(func(r result) float64 { return r.whole.rate }), median(func(r result) float64 { return r.whole.cpu })},
		redisCPU:    median(func(r result) float64 { return r.redisCPU }),
		redisBytes:  median(func(r result) float64 { return r.redisBytes }),
		peakMiB:     median(func(r result) float64 { return r.peakMiB }),
		firstResult: median(func(r result) float64 { return r.firstResult }),
		longestGap:  median(func(r result) float64 { return r.longestGap }),
		keys:        runs[0].keys,
	}
}

// printRow shows a figure that could not be timed as a dash.
func printRow(format string, cells ...any) {
	fmt.Println(strings.ReplaceAll(fmt.Sprintf(format, cells...), "NaN", "-"))
}

func printResults(heats []heat, runners []runner) {
	fmt.Println("\n| Workload | Job | Steady, M records/s | Steady, CPU ns | Whole run, M records/s | Whole run, CPU ns | Redis's CPU ns | Peak MiB | First result, s | Keys verified |")
	fmt.Println("|---|---|--:|--:|--:|--:|--:|--:|--:|--:|")
	for _, h := range heats {
		for i, r := range h.results {
			printRow("| `%s` | %s | %.2f | %.0f | %.2f | %.0f | %.0f | %.0f | %.2f | %d |", h.workload, runners[i].name,
				r.steady.rate/1e6, r.steady.cpu, r.whole.rate/1e6, r.whole.cpu, r.redisCPU, r.peakMiB, r.firstResult, r.keys)
		}
	}
}

// printTargets holds both of our paces against the peers' steady one. The worse of the two decides.
func printTargets(heats []heat) {
	targets := map[string]struct{ rate, cpu, peakMiB float64 }{"words": {3, 1.0 / 3, 100}, "ysb": {2, 0.5, 100}, "users": {2, 1.0 / 3, 400}}
	verdict := map[bool]string{true: "met", false: "missed"}
	fmt.Println("\n| Workload | Measure | Steady | Whole run | Target | |\n|---|---|--:|--:|--:|---|")
	for _, h := range heats {
		ours, target := h.results[0], targets[h.workload]
		if peers := h.results[1:]; len(peers) > 0 {
			best := peers[0].steady
			for _, peer := range peers {
				best = pace{max(best.rate, peer.steady.rate), min(best.cpu, peer.steady.cpu)}
			}
			steady, whole := ours.steady.rate/best.rate, ours.whole.rate/best.rate
			printRow("| `%s` | Rate over the fastest peer's | %.2f | %.2f | %.0f | %s |", h.workload, steady, whole, target.rate,
				verdict[whole >= target.rate && (math.IsNaN(steady) || steady >= target.rate)])
			steady, whole = ours.steady.cpu/best.cpu, ours.whole.cpu/best.cpu
			printRow("| `%s` | CPU over the leanest peer's | %.2f | %.2f | %.2f | %s |", h.workload, steady, whole, target.cpu,
				verdict[whole <= target.cpu && (math.IsNaN(steady) || steady <= target.cpu)])
		}
		printRow("| `%s` | Peak MiB | | %.0f | %.0f | %s |", h.workload, ours.peakMiB, target.peakMiB, verdict[ours.peakMiB <= target.peakMiB])
		printRow("| `%s` | First result, s | | %.2f | 1 | %s |", h.workload, ours.firstResult, verdict[ours.firstResult <= 1])
		printRow("| `%s` | Longest time between commits, s | | %.2f | 2 | %s |", h.workload, ours.longestGap, verdict[ours.longestGap <= 2])
	}
}
