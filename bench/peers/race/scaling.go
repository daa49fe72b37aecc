package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// A cost is what all copies of a job took for each record, from their start to the last count.
type cost struct{ rate, cpu, bytes, commands, keys, peakMiB float64 }

// scaling runs the first workload alone, and in groups of 1, 2 and 4 copies.
func (r *rig) scaling(ctx context.Context) error {
	all, err := r.chosenWorkloads()
	if err != nil {
		return err
	}
	w, sizes, costs := all[0], []int{0, 1, 2, 4}, map[int][]cost{}
	if err := r.warm(ctx, w); err != nil {
		return err
	}
	for range r.rounds {
		for _, copies := range sizes {
			c, err := r.runCopies(ctx, w, copies)
			if err != nil {
				return fmt.Errorf("%d copies: %w", copies, err)
			}
			costs[copies] = append(costs[copies], c)
		}
	}
	middle := func(copies int) cost {
		slices.SortFunc(costs[copies], func(a, b cost) int { return int(1000 * (a.cpu - b.cpu)) })
		return costs[copies][r.rounds/2]
	}
	fmt.Println("\n| Copies | M records/s | CPU ns a record | Against alone | Topic bytes a record | Redis commands per M records | Redis keys written a record | Peak MiB, all copies |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|--:|")
	for _, copies := range sizes {
		c, name := middle(copies), strconv.Itoa(copies)
		if copies == 0 {
			name = "Alone"
		}
		printRow("| %s | %.2f | %.0f | %.2f | %.2f | %.0f | %.3f | %.0f |", name, c.rate/1e6, c.cpu, c.cpu/middle(0).cpu, c.bytes, c.commands*1e6, c.keys, c.peakMiB)
	}
	return nil
}

// runCopies runs the job alone if copies is 0.
func (r *rig) runCopies(ctx context.Context, w workload, copies int) (_ cost, err error) {
	want, err := r.prepare(ctx, w)
	if err != nil {
		return cost{}, err
	}
	topics, err := r.topics(ctx)
	if err != nil {
		return cost{}, err
	}
	defer func(ctx context.Context) { err = errors.Join(err, r.deleteTopicsBut(ctx, topics)) }(context.WithoutCancel(ctx))
	ctx, cancel := context.WithTimeout(ctx, r.limit)
	defer cancel()
	if err := r.emptyRedis(ctx); err != nil {
		return cost{}, err
	}
	commands, keys, err := r.redisWork(ctx)
	if err != nil {
		return cost{}, err
	}
	group, start := "", time.Now()
	if copies > 0 {
		group = fmt.Sprint("race", start.UnixMilli())
	}
	var pids []int
	for range max(1, copies) {
		job := exec.Command(r.program("job"), w.name)
		job.Env = append(os.Environ(), "KAFKA="+r.kafka.Addr.String(), "REDIS="+r.redis.Options().Addr, "TOPIC="+w.topic(), "GROUP="+group)
		job.Stdout, job.Stderr = os.Stderr, os.Stderr
		if err := job.Start(); err != nil {
			return cost{}, err
		}
		defer func() { _ = job.Process.Signal(syscall.SIGTERM); _ = job.Wait() }()
		pids = append(pids, job.Process.Pid)
	}
	// Lanes finish one by one, so the sample may be complete before every key is.
	for done := 0.0; done < 1; commands++ {
		time.Sleep(50 * time.Millisecond)
		if done, err = want[:min(200, len(want))].progress(ctx, r.redis); err != nil {
			return cost{}, err
		}
		if slices.ContainsFunc(pids, func(pid int) bool { _, alive := cpuTime(pid); return !alive }) {
			return cost{}, errors.New("a copy ended early")
		}
	}
	records := float64(w.records)
	c := cost{rate: records / time.Since(start).Seconds()}
	time.Sleep(time.Second)
	for _, pid := range pids {
		cpu, _ := cpuTime(pid)
		c.cpu, c.peakMiB = c.cpu+float64(cpu)/records, c.peakMiB+float64(peakMiB(pid))
	}
	commandsAfter, keysAfter, err := r.redisWork(ctx)
	c.commands, c.keys, c.bytes = (commandsAfter-commands)/records, (keysAfter-keys)/records, r.topicBytes(group)/records
	return c, errors.Join(err, want.verify(ctx, r.redis))
}

// redisWork counts the commands that Redis has run, and the keys that they have changed.
func (r *rig) redisWork(ctx context.Context) (commands, keys float64, err error) {
	info, err := r.redis.InfoMap(ctx).Result()
	if err == nil {
		_, err = fmt.Sscan(info["Stats"]["total_commands_processed"]+" "+info["Persistence"]["rdb_changes_since_last_save"], &commands, &keys)
	}
	return commands, keys, err
}

// topicBytes is the size of a group's topics on the broker's disk.
func (r *rig) topicBytes(group string) (bytes float64) {
	segments, _ := filepath.Glob(filepath.Join(r.dir, "kafka", "*", group+".*", "*.log"))
	for _, path := range segments {
		if info, err := os.Stat(path); err == nil {
			bytes += float64(info.Size())
		}
	}
	return bytes
}
