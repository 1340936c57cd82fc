// SPDX-License-Identifier: MIT

// The Go peers: "peer WORKLOAD". This file is the twin of bench/lib, and each
// of the others adds its workloads to the table.
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"
)

var workloads = map[string]func(){
	"version": func() { fmt.Println(runtime.Version()) },
}

func main() {
	if len(os.Args) != 2 || workloads[os.Args[1]] == nil {
		log.Fatal("usage: peer WORKLOAD")
	}
	workloads[os.Args[1]]()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(ok bool) {
	if !ok {
		panic("wrong result")
	}
}

func clock(id uintptr) time.Duration {
	var ts syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, id, uintptr(unsafe.Pointer(&ts)), 0)
	return time.Duration(ts.Nano())
}

const clockMonotonic, clockProcessCPU = 1, 2

// procField is the number that follows key in a file of /proc.
func procField(path, key string) float64 {
	_, rest, _ := strings.Cut(string(must(os.ReadFile(path))), key)
	return must(strconv.ParseFloat(strings.Fields(rest)[0], 64))
}

func cpuSeconds() float64 {
	if os.Getenv("GMP_ACCEL") == "" {
		return clock(clockProcessCPU).Seconds()
	}
	idle := procField("/proc/uptime", " ")
	return clock(clockMonotonic).Seconds()*float64(runtime.NumCPU()) - idle
}

// repeat calls step at least minimum times, and for a share of $BENCH_SECONDS.
// It returns the mean time of a step, and how many CPUs were busy.
func repeat(step func(), share float64, minimum int) (ns, load float64) {
	seconds, err := strconv.ParseFloat(os.Getenv("BENCH_SECONDS"), 64)
	if err != nil {
		seconds = 1
	}
	cpu, start, steps := cpuSeconds(), time.Now(), 0
	for ; steps < minimum || time.Since(start).Seconds() < share*seconds; steps++ {
		step()
	}
	elapsed := time.Since(start)
	return float64(elapsed) / float64(steps), (cpuSeconds() - cpu) / elapsed.Seconds()
}

func throughput(ops int, round func()) {
	repeat(round, 0.25, 1)
	ns, load := repeat(round, 1, 1)
	fmt.Println(ns/float64(ops), load)
}

func latency(percentile int, sample func() time.Duration) {
	samples := make([]time.Duration, 0, 65536)
	repeat(func() { sample() }, 0.25, 1)
	_, load := repeat(func() { samples = append(samples, sample()) }, 1, 100)
	slices.Sort(samples)
	fmt.Println(int64(samples[(len(samples)*percentile+99)/100-1]), load)
}

func compute() {
	x := uint64(1)
	for range 100000 {
		x ^= x << 13
		x ^= x >> 7
		x ^= x << 17
	}
	check(x != 0)
}

// block sleeps in the kernel, as a call into a C library might.
func block(d time.Duration) {
	left := syscall.NsecToTimespec(int64(d))
	for syscall.Nanosleep(&left, &left) == syscall.EINTR {
	}
}
