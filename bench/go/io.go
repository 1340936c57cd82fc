// SPDX-License-Identifier: MIT

// Sockets, pipes and timers.
package main

import (
	"encoding/binary"
	"net"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
)

func init() {
	workloads["netwake"] = netwake
	workloads["echo"] = echo
	workloads["timers"] = timers
}

func netwake() {
	// Go's poller takes only a descriptor that is already non-blocking.
	check(syscall.SetNonblock(0, true) == nil)
	pipe := os.NewFile(0, "ticker")
	for range busyPerCPU * runtime.NumCPU() {
		go func() {
			for !stop.Load() {
				runtime.Gosched()
			}
		}()
	}
	began, buf := clock(clockMonotonic), make([]byte, 8)
	latency(99, func() time.Duration {
		for {
			check(must(pipe.Read(buf)) == len(buf))
			if sent := time.Duration(binary.NativeEndian.Uint64(buf)); sent >= began {
				return clock(clockMonotonic) - sent
			}
		}
	})
}

func echo() {
	const connections, trips, size = 64, 50, 64
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	var clients []net.Conn
	for range connections {
		clients = append(clients, must(net.Dial("tcp", listener.Addr().String())))
		server := must(listener.Accept())
		go func() {
			for buf := make([]byte, size); ; {
				must(server.Write(buf[:must(server.Read(buf))]))
			}
		}()
	}
	throughput(connections*trips, func() {
		var wg sync.WaitGroup
		for _, client := range clients {
			wg.Go(func() {
				buf := make([]byte, size)
				for range trips {
					must(client.Write(buf))
					check(must(client.Read(buf)) == size)
				}
			})
		}
		wg.Wait()
	})
	runtime.KeepAlive(clients)
}

// The timers are made once and reused, as a C program's would be.
func timers() {
	pending := make([]*time.Timer, 1000000)
	for i := range pending {
		pending[i] = time.AfterFunc(time.Hour, func() { check(false) })
		pending[i].Stop()
	}
	throughput(len(pending), func() {
		for i, timer := range pending {
			timer.Reset(time.Hour + time.Duration(i*1000003%3600000)*time.Millisecond)
		}
		for _, timer := range pending {
			check(timer.Stop())
		}
	})
}
