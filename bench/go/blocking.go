// SPDX-License-Identifier: MIT

// Goroutines that block their thread, or never give it up.
package main

import (
	"fmt"
	"runtime"
	"sync/atomic"
	"time"
)

const busyPerCPU = 2

var stop atomic.Bool // never set; the busy loops test it as the C ones do

func init() {
	workloads["handoff"] = handoff
	workloads["blockmix"] = blockmix
	workloads["blocks"] = blocks
	workloads["crunch"] = crunch
	workloads["hogsleep"] = hogsleep
	workloads["neighbour"] = neighbour
	workloads["pause"] = pause
}

func handoff() {
	readied, delays := make(chan time.Time, 1), make(chan time.Duration, 1)
	go func() {
		for then := range readied {
			delays <- time.Since(then)
		}
	}()
	latency(50, func() time.Duration {
		readied <- time.Now()
		block(2 * time.Millisecond)
		return <-delays
	})
}

func blockmix() {
	const tasks, steps = 64, 20
	throughput(tasks*steps, func() {
		goAndWait(tasks, func() {
			for range steps {
				compute()
				block(time.Millisecond)
			}
		})
	})
}

func blocks() {
	for _, us := range []time.Duration{1, 10, 50} {
		blocker := func(_, n int) {
			for range n {
				block(us * time.Microsecond)
			}
		}
		measure(fmt.Sprintf("%d us, alone", us), 1, func(n int) { blocker(0, n) })
		measure(fmt.Sprintf("%d us, 8 tasks", us), crowd, together(crowd, blocker))
	}
}

func crunch() {
	const tasks, steps = 8, 200
	throughput(tasks*steps, func() {
		goAndWait(tasks, func() {
			for range steps {
				compute()
			}
		})
	})
}

func startHogs(n int) {
	for range n {
		go func() {
			for !stop.Load() {
			}
		}()
	}
}

func oversleep() time.Duration {
	start := time.Now()
	time.Sleep(time.Millisecond)
	return time.Since(start) - time.Millisecond
}

func hogsleep() {
	startHogs(busyPerCPU * runtime.NumCPU())
	latency(99, oversleep)
}

func neighbour() {
	var steps atomic.Int64
	start := time.Now()
	for range 8 {
		go func() {
			for ; !stop.Load(); runtime.Gosched() {
				compute()
				steps.Add(1)
			}
		}()
	}
	latency(99, oversleep)
	fmt.Println(float64(time.Since(start)) / float64(steps.Load()))
}

// ReadMemStats is the briefest call that stops the world.
func pause() {
	var stats runtime.MemStats
	startHogs(runtime.NumCPU() - 1)
	latency(50, func() time.Duration {
		time.Sleep(time.Millisecond)
		start := time.Now()
		runtime.ReadMemStats(&stats)
		return time.Since(start)
	})
}
