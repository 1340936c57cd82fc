// SPDX-License-Identifier: MIT

// Starting, switching and parking goroutines.
package main

import (
	"fmt"
	"runtime"
	"sync"
)

func init() {
	workloads["spawn"] = spawn
	workloads["tree"] = tree
	workloads["yield"] = yield
	workloads["pingpong"] = pingpong
	workloads["queue"] = queue
	workloads["parked"] = parked
}

func goAndWait(n int, task func()) {
	var wg sync.WaitGroup
	run := func() { task(); wg.Done() } // one closure, so that "go" allocates nothing
	wg.Add(n)
	for range n {
		go run()
	}
	wg.Wait()
}

func spawn() {
	const tasks = 100000
	throughput(tasks, func() { goAndWait(tasks, func() {}) })
}

func count(depth int) int {
	if depth == 0 {
		return 1
	}
	var children struct {
		wg    sync.WaitGroup
		tasks [10]int
	}
	children.wg.Add(len(children.tasks))
	for i := range children.tasks {
		go func() { children.tasks[i] = count(depth - 1); children.wg.Done() }()
	}
	children.wg.Wait()
	total := 1
	for _, n := range children.tasks {
		total += n
	}
	return total
}

func tree() {
	const depth, tasks = 5, 111111
	throughput(tasks, func() { check(count(depth) == tasks) })
}

func yield() {
	const tasks, turns = 100, 1000
	throughput(tasks*turns, func() {
		goAndWait(tasks, func() {
			for range turns {
				runtime.Gosched()
			}
		})
	})
}

func pingpong() {
	const trips = 20000
	ping, pong := make(chan int), make(chan int)
	go func() {
		for n := range ping {
			pong <- n
		}
	}()
	throughput(trips, func() {
		for i := range trips {
			ping <- i
			check(<-pong == i)
		}
	})
}

func queue() {
	const pairs, items = 4, 25000
	channel := make(chan int, 128)
	throughput(pairs*items, func() {
		for range pairs {
			go func() {
				for i := range items {
					channel <- i
				}
			}()
		}
		goAndWait(pairs, func() {
			for range items {
				<-channel
			}
		})
	})
}

func residentBytes() float64 {
	return 1024 * (procField("/proc/self/smaps_rollup", "Rss:") +
		procField("/proc/self/status", "VmPTE:"))
}

func parked() {
	const tasks = 25000
	var started sync.WaitGroup
	gate := make(chan int)
	task := func() { started.Done(); <-gate }
	before := residentBytes()
	started.Add(tasks)
	for range tasks {
		go task()
	}
	started.Wait()
	fmt.Println((residentBytes() - before) / tasks)
}
