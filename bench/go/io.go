// SPDX-License-Identifier: MIT

// Sockets, pipes and timers.
package main

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
)

func init() {
	workloads["netwake"] = netwake
	workloads["echo"] = echo
	workloads["io"] = ioCases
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

// Each of two tasks reads its own end, and writes to the other's.
type ends struct {
	in  [2]io.Reader
	out [2]io.Writer
}

const small, chunk = 64, 65536

var buffers [2][chunk]byte

func (e *ends) put(id, size int) { must(e.out[id].Write(buffers[id][:size])) }
func (e *ends) get(id, size int) { must(io.ReadFull(e.in[id], buffers[id][:size])) }

func (e *ends) trip(id, n int) {
	for range n {
		if id == 0 {
			e.put(id, small)
			e.get(id, small)
		} else {
			e.get(id, small)
			e.put(id, small)
		}
	}
}

func (e *ends) stream(id, n int) {
	for range n {
		if id == 0 {
			e.put(id, chunk)
		} else {
			e.get(id, chunk)
		}
	}
}

func sockets(a, b net.Conn) *ends { return &ends{[2]io.Reader{a, b}, [2]io.Writer{a, b}} }

func ioCases() {
	var pipes ends
	for i := range 2 {
		r, w, err := os.Pipe()
		pipes.in[i], pipes.out[1-i] = must(r, err), w
	}
	measure("pipe, no wait", 1, func(n int) {
		for range n {
			pipes.put(0, small)
			pipes.get(1, small)
		}
	})
	measure("pipe, round trip", 1, together(2, pipes.trip))
	measure("pipe, 64 KiB writes", 1, together(2, pipes.stream))

	// To connect two sockets to each other, one must give up the port that it has found.
	spare := must(net.ListenPacket("udp", "127.0.0.1:0"))
	port := spare.LocalAddr().(*net.UDPAddr)
	first := must(net.DialUDP("udp", nil, port))
	spare.Close()
	second := must(net.DialUDP("udp", port, first.LocalAddr().(*net.UDPAddr)))
	measure("UDP, round trip", 1, together(2, sockets(first, second).trip))
	measure("UDP, round trip of messages", 1, together(2, func(id, n int) {
		conn, buf := [2]*net.UDPConn{first, second}[id], buffers[id][:small]
		for turn := id; turn < 2*n+id; turn++ {
			if turn%2 == 0 {
				_, _, err := conn.WriteMsgUDPAddrPort(buf, nil, netip.AddrPort{})
				check(err == nil)
			} else {
				got, _, _, _, err := conn.ReadMsgUDPAddrPort(buf, nil)
				check(must(got, err) == small)
			}
		}
	}))

	config, dialer := net.ListenConfig{KeepAlive: -1}, net.Dialer{KeepAlive: -1}
	config.SetMultipathTCP(false)
	listener := must(config.Listen(context.Background(), "tcp", "127.0.0.1:0"))
	address := listener.Addr().(*net.TCPAddr).AddrPort()
	dial := func() net.Conn {
		return must(dialer.DialTCP(context.Background(), "tcp", netip.AddrPort{}, address))
	}
	tcp := sockets(dial(), must(listener.Accept()))
	measure("TCP, round trip", 1, together(2, tcp.trip))
	// Go can gather a write, but has no call to scatter a read.
	measure("TCP, round trip of vectors", 1, together(2, func(id, n int) {
		for turn := id; turn < 2*n+id; turn++ {
			if turn%2 == 0 {
				must((&net.Buffers{buffers[id][:8], buffers[id][8:small]}).WriteTo(tcp.out[id]))
			} else {
				tcp.get(id, small)
			}
		}
	}))
	measure("TCP, 64 KiB writes", 1, together(2, tcp.stream))
	measure("connect and accept", 1, together(2, func(id, n int) {
		for buf := buffers[id][:1]; n > 0; n-- {
			if id == 0 {
				conn := dial()
				must(conn.Write(buf))
				_, err := conn.Read(buf)
				check(errors.Is(err, syscall.ECONNRESET) && conn.Close() == nil)
			} else {
				conn := must(listener.Accept()).(*net.TCPConn)
				must(conn.Read(buf))
				check(conn.SetLinger(0) == nil && conn.Close() == nil)
			}
		}
	}))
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
