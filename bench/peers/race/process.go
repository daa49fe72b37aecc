package main

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

func cpuTime(pid int) (cpu time.Duration, alive bool) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, false
	}
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	user, _ := strconv.Atoi(fields[11])
	system, _ := strconv.Atoi(fields[12])
	return time.Duration(user+system) * 10 * time.Millisecond, fields[0] != "Z"
}

func peakMiB(pid int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	match := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)
	if match == nil {
		return 0
	}
	kib, _ := strconv.Atoi(string(match[1]))
	return kib / 1024
}

// redisUse is the CPU time that Redis has used, and the bytes that it holds.
func (r *rig) redisUse(ctx context.Context) (cpu time.Duration, bytes float64, err error) {
	info, err := r.redis.InfoMap(ctx).Result()
	if err != nil {
		return 0, 0, err
	}
	var user, system float64
	_, err = fmt.Sscan(info["CPU"]["used_cpu_user"]+" "+info["CPU"]["used_cpu_sys"]+" "+info["Memory"]["used_memory"], &user, &system, &bytes)
	return time.Duration((user + system) * float64(time.Second)), bytes, err
}
