/* SPDX-License-Identifier: GPL-2.0 */
/*
 * <gmpsched/runq.h>: an owner that puts, takes the oldest, takes the newest and spills,
 * beside a thief. Every G is taken exactly once. Memory is sequentially consistent.
 *
 * BUG: taking the newest does not change the epoch.
 */
#define SLOTS 4
#define GS 5

byte head, epoch, tail, thief_done;
byte slot[SLOTS], taken; /* a bit for each G */

inline take(g) { assert(!(taken & 1 << g)); taken = taken | 1 << g }

/* The compare-and-swap on head and epoch. */
#define UNCHANGED (head == h && epoch == e)

inline get() {
	do
	:: atomic { h = head; e = epoch }
	   if
	   :: tail <= h -> break
	   :: else
	   fi
	   g = slot[h % SLOTS]
	   atomic {
		if
		:: UNCHANGED -> head++; take(g); break
		:: else
		fi
	   }
	od
}

inline get_nested() {
	t = tail
	if
	:: head == t
	:: else ->
		g = slot[(t - 1) % SLOTS]
		tail = t - 1
		atomic {
#ifndef BUG
			epoch++
#endif
			h = head
		}
		if
		:: h != t -> atomic { take(g) }
		:: else -> tail = t
		fi
	fi
}

inline spill() {
	atomic { h = head; e = epoch }
	atomic {
		if
		:: tail - h >= SLOTS && UNCHANGED ->
			head = head + 2
			take(slot[h % SLOTS])
			take(slot[(h + 1) % SLOTS])
		:: else
		fi
	}
}

active proctype thief() {
	byte h, e, n, first, second

	do
	:: atomic { h = head; e = epoch }
	   atomic { n = (tail > h -> tail - h : 0); n = n - n / 2 }
	   if
	   :: n == 0 -> break
	   :: n > SLOTS / 2
	   :: else ->
		first = slot[h % SLOTS]
		second = slot[(h + 1) % SLOTS]
		atomic {
			if
			:: UNCHANGED ->
				head = head + n
				take(first)
				if
				:: n == 2 -> take(second)
				:: else
				fi
			:: else
			fi
			h = 0; e = 0; n = 0; first = 0; second = 0
		}
	   fi
	od
	atomic { h = 0; e = 0; n = 0; first = 0; second = 0; thief_done = true }
}

active proctype owner() {
	byte h, e, t, g, made

	do
	:: if
	   :: made < GS && tail - head >= SLOTS -> spill()
	   :: made < GS && tail - head < SLOTS -> slot[tail % SLOTS] = made; atomic { tail++; made++ }
	   :: head < tail -> get()
	   :: head < tail -> get_nested()
	   :: made == GS && head >= tail -> break
	   fi
	   atomic { h = 0; e = 0; t = 0; g = 0 }
	od
	thief_done
	assert(taken == (1 << GS) - 1)
}
