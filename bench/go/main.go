// SPDX-License-Identifier: MIT

// The Go peers: "peer WORKLOAD". This file is the twin of bench/lib, and each
// of the others adds its workloads to the table.
package main

import (
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
	"unsafe"
)

var workloads = map[string]func(){
	"version": func() { fmt.Println(runtime.Version()) },
	"empty":   func() {},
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

// window is a share of $BENCH_SECONDS.
func window(share float64) time.Duration {
	seconds, err := strconv.ParseFloat(os.Getenv("BENCH_SECONDS"), 64)
	if err != nil {
		seconds = 1
	}
	return time.Duration(share * seconds * 1e9)
}

// repeat calls step at least minimum times, and for a share of $BENCH_SECONDS.
// It returns the mean time of a step, and how many CPUs were busy.
func repeat(step func(), share float64, minimum int) (ns, load float64) {
	goal, cpu, start, steps := window(share), cpuSeconds(), time.Now(), 0
	for ; steps < minimum || time.Since(start) < goal; steps++ {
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

// measure is bench_case(): run does something n times, and each is ops operations.
func measure(name string, ops int, run func(n int)) {
	if !must(regexp.MatchString(os.Getenv("BENCH_CASES"), name)) {
		return
	}
	goal, n := float64(window(0.05))/2, 1
	timed := func() float64 {
		start := time.Now()
		run(n)
		return float64(time.Since(start))
	}
	ns := timed()
	for settled := false; !settled && ns < 40*goal; {
		switch {
		case ns < goal/8:
			n *= 4
			ns = timed()
		case ns < goal:
			n = int(float64(n)*1.3*goal/ns) + 1
			ns = timed()
		default:
			ns = min(ns, timed())
			settled = ns >= goal
		}
	}
	fmt.Printf("%s: %f\n", name, ns/float64(n*ops))
}

const crowd = 8

// together makes a case of several tasks, which each do their part n times.
func together(tasks int, task func(id, n int)) func(n int) {
	return func(n int) {
		var wg sync.WaitGroup
		for id := range tasks {
			wg.Go(func() { task(id, n) })
		}
		wg.Wait()
	}
}

func latency(percentile int, sample func() time.Duration) {
	samples := make([]time.Duration, 0, 65536)
	repeat(func() { sample() }, 0.25, 1)
	_, load := repeat(func() { samples = append(samples, sample()) }, 1, 100)
	slices.Sort(samples)
	fmt.Println(int64(samples[(len(samples)*percentile+99)/100-1]), load)
}

// One aligned copy, as in C: an emulator runs a loop that crosses a page ten times slower.
//
//go:noinline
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
