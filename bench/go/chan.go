// SPDX-License-Identifier: MIT

// Channels and select.
package main

import (
	"reflect"
	"time"
)

func init() { workloads["chan"] = chanCases }

var chans [16]chan int

func stream[T any](n int) {
	channel := make(chan T, 16)
	together(2, func(id, n int) {
		element := new(T)
		for range n {
			if id == 0 {
				*element = <-channel
			} else {
				channel <- *element
			}
		}
	})(n)
}

// asked is a round trip: one task sends on a channel, and the other receives and replies.
func asked(channel chan int, receive func()) func(int) {
	reply := make(chan int, 1)
	return together(2, func(id, n int) {
		for i := range n {
			if id == 0 {
				channel <- i
				<-reply
			} else {
				receive()
				reply <- i
			}
		}
	})
}

func ready(channel chan int, receive func()) func(int) {
	return func(n int) {
		for i := range n {
			channel <- i
			receive()
		}
	}
}

func selectOf2() {
	select {
	case <-chans[0]:
	case <-chans[1]:
	}
}

func selectOf16() {
	select {
	case <-chans[0]:
	case <-chans[1]:
	case <-chans[2]:
	case <-chans[3]:
	case <-chans[4]:
	case <-chans[5]:
	case <-chans[6]:
	case <-chans[7]:
	case <-chans[8]:
	case <-chans[9]:
	case <-chans[10]:
	case <-chans[11]:
	case <-chans[12]:
	case <-chans[13]:
	case <-chans[14]:
	case <-chans[15]:
	}
}

func chanCases() {
	for i := range chans {
		chans[i] = make(chan int, 1)
	}
	measure("send and receive", 1, func(n int) {
		for i := range n {
			chans[0] <- i
			<-chans[0]
		}
	})
	measure("try, empty", 1, func(n int) {
		for range n {
			select {
			case <-chans[0]:
				check(false)
			default:
			}
		}
	})
	measure("new and close", 1, func(n int) {
		for range n {
			close(make(chan int, 1))
		}
	})
	measure("256 B elements", 1, stream[[256]byte])
	measure("4 KiB elements", 1, stream[[4096]byte])
	measure("32 KiB elements", 1, stream[[32768]byte])
	timer := time.NewTimer(time.Minute)
	measure("round trip with deadline", 1, asked(chans[0], func() {
		timer.Reset(time.Minute)
		select {
		case <-chans[0]:
		case <-timer.C:
			check(false)
		}
	}))
	measure("select of 2, ready", 1, ready(chans[1], selectOf2))
	measure("select of 2, default", 1, func(n int) {
		for range n {
			select {
			case <-chans[0]:
			case <-chans[1]:
			default:
			}
		}
	})
	measure("select of 2, blocking", 1, asked(chans[1], selectOf2))
	measure("select of 16, ready", 1, ready(chans[15], selectOf16))
	measure("select of 16, blocking", 1, asked(chans[15], selectOf16))

	// Only reflect can select among a number of cases that the source does not spell out.
	many, last := make([]reflect.SelectCase, 64), make(chan int, 1)
	for i := range many {
		last = make(chan int, 1)
		many[i] = reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(last)}
	}
	measure("select of 64, ready", 1, ready(last, func() { reflect.Select(many) }))
}
