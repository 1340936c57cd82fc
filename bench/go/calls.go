// SPDX-License-Identifier: MIT

// What a Go program does in place of each call that ours/tasks.c times.
package main

import (
	"context"
	"runtime"
	"runtime/metrics"
	"runtime/pprof"
	"sync"
	"time"
)

func init() { workloads["tasks"] = taskCases }

// each is for steps beside which a call of a closure is nothing.
func each(step func()) func(int) {
	return func(n int) {
		for range n {
			step()
		}
	}
}

func sleeper(_, n int) {
	for range n {
		time.Sleep(10 * time.Microsecond)
	}
}

func ticker(_, n int) {
	t := time.NewTicker(10 * time.Microsecond)
	for range n {
		<-t.C
	}
	t.Stop()
}

var started, ended sync.WaitGroup

func goInScope(parent context.Context, depth int) context.CancelFunc {
	ctx, cancel := context.WithCancel(parent)
	go func() {
		for i := 0; depth > 0 && i < 10; i++ {
			goInScope(ctx, depth-1)
		}
		started.Done()
		<-ctx.Done()
		ended.Done()
	}()
	return cancel
}

func cancelTree(ctx context.Context, depth, tasks int) func(int) {
	return each(func() {
		started.Add(tasks)
		ended.Add(tasks)
		cancel := goInScope(ctx, depth)
		started.Wait()
		cancel()
		ended.Wait()
	})
}

func taskCases() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()

	text := make([]byte, 65536)
	measure("dump", 1, each(func() { runtime.Stack(text, true) }))
	stats := []metrics.Sample{{Name: "/sched/goroutines:goroutines"}, {Name: "/sched/latencies:seconds"}}
	measure("read stats", 1, each(func() { metrics.Read(stats) }))

	result := make(chan int, 1)
	child := func() { result <- 1 }
	measure("spawn and join", 1, each(func() { go child(); <-result }))
	permits := [2]chan struct{}{make(chan struct{}, 1), make(chan struct{}, 1)}
	permits[0] <- struct{}{}
	measure("park and ready", 1, together(2, func(id, n int) {
		for range n {
			permits[1-id] <- <-permits[id]
		}
	}))
	measure("yield, alone", 1, each(runtime.Gosched))

	measure("sleep 10 us", 1, together(1, sleeper))
	measure("sleep 10 us, 100 tasks", 100, together(100, sleeper))
	measure("timer, new and stop", 1, each(func() { time.NewTimer(time.Hour).Stop() }))
	timer := time.NewTimer(time.Hour)
	measure("timer, reset", 1, each(func() { check(timer.Reset(time.Hour)) }))
	measure("ticker of 10 us", 1, together(1, ticker))
	measure("ticker of 10 us, 100 tasks", 100, together(100, ticker))

	measure("cancel a tree of 11", 11, cancelTree(ctx, 1, 11))
	measure("cancel a tree of 1,111", 1111, cancelTree(ctx, 3, 1111))
	measure("scope, new and cancel", 1, each(func() {
		_, cancel := context.WithCancel(ctx)
		cancel()
	}))
	measure("cancelled", 1, func(n int) {
		for range n {
			check(ctx.Err() == nil)
		}
	})
	valued := context.WithValue(ctx, &started, &ended)
	measure("local value", 1, func(n int) {
		for range n {
			check(valued.Value(&started) == &ended)
		}
	})

	began := time.Now()
	measure("now", 1, each(func() { check(time.Since(began) >= 0) }))
	measure("lock thread", 1, func(n int) {
		for range n {
			runtime.LockOSThread()
			runtime.UnlockOSThread()
		}
	})
	named := pprof.WithLabels(ctx, pprof.Labels("name", "worker"))
	measure("set name", 1, func(n int) {
		for range n {
			pprof.SetGoroutineLabels(named)
		}
	})
	measure("set procs", 2, each(func() { runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) }))
}
