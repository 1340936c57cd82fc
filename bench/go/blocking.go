// SPDX-License-Identifier: MIT

// Goroutines that block their thread, or never give it up.
package main

import (
	"runtime"
	"sync/atomic"
	"time"
)

const busyPerCPU = 2

var stop atomic.Bool // never set; the busy loops test it as the C ones do

func init() {
	workloads["handoff"] = handoff
	workloads["blockmix"] = blockmix
	workloads["crunch"] = crunch
	workloads["hogsleep"] = hogsleep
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

func hogsleep() {
	for range busyPerCPU * runtime.NumCPU() {
		go func() {
			for !stop.Load() {
			}
		}()
	}
	latency(99, func() time.Duration {
		start := time.Now()
		time.Sleep(time.Millisecond)
		return time.Since(start) - time.Millisecond
	})
}
