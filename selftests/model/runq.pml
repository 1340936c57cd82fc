/* SPDX-License-Identifier: GPL-2.0 */
/*
 * <gmpsched/runq.h>: an owner that puts, takes the oldest, takes the newest and spills,
 * beside two thieves. Every G is taken exactly once. Memory is sequentially consistent.
 *
 * BUG: taking the newest does not change the epoch.
 */
#define SLOTS 4
#define GS 5

byte head, epoch, tail, thieves_done;
byte slot[SLOTS], taken[GS];

inline take(g) { taken[g]++; assert(taken[g] == 1) }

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

active [2] proctype thief() {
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
				break
			:: else
			fi
		}
	   fi
	od
	atomic { h = 0; e = 0; n = 0; first = 0; second = 0; thieves_done++ }
}

active proctype owner() {
	byte h, e, t, g, made

	do
	:: made < GS ->
		h = head
		if
		:: tail - h >= SLOTS -> spill()
		:: else -> slot[tail % SLOTS] = made; tail++; made++
		fi
	:: head < tail -> get()
	:: head < tail -> get_nested()
	:: made == GS && head >= tail -> break
	od
	thieves_done == 2
	for (g : 0 .. GS - 1) {
		assert(taken[g] == 1)
	}
}
