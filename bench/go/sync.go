// SPDX-License-Identifier: MIT

// Locks, as in lib/sync_cases.h. Go's semaphore is a channel.
package main

import "sync"

func init() { workloads["sync"] = syncCases }

var (
	mutex   sync.Mutex
	rwlock  sync.RWMutex
	guarded int
)

func locks(n int) {
	for range n {
		mutex.Lock()
		guarded++
		mutex.Unlock()
	}
}

func reads(n int) {
	for range n {
		rwlock.RLock()
		rwlock.RUnlock()
	}
}

func writes(n int) {
	for range n {
		rwlock.Lock()
		rwlock.Unlock()
	}
}

func readsAndWrites(writesIn16 int) func(int) {
	return together(crowd, func(_, n int) {
		for range n {
			reads(16 - writesIn16)
			writes(writesIn16)
		}
	})
}

// locked is together, with guarded at zero and each task holding the mutex.
func locked(tasks int, task func(id, n int)) func(int) {
	return func(n int) {
		guarded = 0
		together(tasks, func(id, n int) {
			mutex.Lock()
			task(id, n)
			mutex.Unlock()
		})(n)
	}
}

func syncCases() {
	measure("mutex", 1, locks)
	measure("mutex, try", 1, func(n int) {
		for range n {
			check(mutex.TryLock())
			mutex.Unlock()
		}
	})
	measure("mutex, 8 tasks", crowd, together(crowd, func(_, n int) { locks(n) }))
	measure("rwlock, read", 1, reads)
	measure("rwlock, write", 1, writes)
	measure("rwlock, 8 readers", 16*crowd, readsAndWrites(0))
	measure("rwlock, 1 write in 16", 16*crowd, readsAndWrites(1))

	cond := sync.NewCond(&mutex)
	measure("cond, round trip", 1, locked(2, func(id, n int) {
		for range n {
			for guarded != id {
				cond.Wait()
			}
			guarded = 1 - id
			cond.Signal()
		}
	}))
	measure("cond, broadcast", crowd, locked(crowd, func(_, n int) {
		for turn := 1; turn <= n; turn++ {
			if guarded++; guarded == turn*crowd {
				cond.Broadcast()
			}
			for guarded < turn*crowd {
				cond.Wait()
			}
		}
	}))

	sems := [2]chan struct{}{make(chan struct{}, 1), make(chan struct{}, 1)}
	measure("semaphore", 1, func(n int) {
		for range n {
			sems[0] <- struct{}{}
			<-sems[0]
		}
	})
	sems[0] <- struct{}{}
	measure("semaphore, round trip", 1, together(2, func(id, n int) {
		for range n {
			sems[1-id] <- <-sems[id]
		}
	}))

	var once sync.Once
	measure("once", 1, func(n int) {
		for range n {
			once.Do(func() {})
		}
	})
	var wg sync.WaitGroup
	measure("wait group", 1, func(n int) {
		for range n {
			wg.Add(1)
			wg.Done()
			wg.Wait()
		}
	})
}
