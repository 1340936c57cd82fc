/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The wake-up protocol of <gmpsched/shared.h>. Each G holds its P until every G has
 * started, so one lost wake-up is a deadlock.
 *
 * BUG: the producer does not fence, so its loads may pass its store.
 */
#define PS 3

byte queued, started, nr_spinning, nr_wakeable = PS, nr_woken;

#define WANTS_P (nr_wakeable && !nr_spinning)

/* Under the scheduler's lock, which the producers and spinners do not take. */
inline dispatch() {
	if
	:: !nr_spinning ->
		atomic {
			if
			:: queued && nr_wakeable -> nr_wakeable--; nr_spinning++; nr_woken++
			:: else
			fi
		}
	:: else
	fi
}

active [PS] proctype producer() {
	bool wants

#ifdef BUG
	wants = WANTS_P
	queued++
#else
	queued++
	wants = WANTS_P
#endif
	if
	:: wants -> dispatch()
	:: else
	fi
}

active [PS] proctype m() {
	bool found

	do
	:: atomic { nr_woken -> nr_woken-- }
	   /* A search may pass a queue just before its G comes. */
	   atomic {
		if
		:: queued -> queued--; found = true
		:: !queued
		fi
	   }
	   nr_spinning--
	   if
	   :: found -> break
	   :: else -> nr_wakeable++; dispatch()
	   fi
	od
	if
	:: WANTS_P && queued -> dispatch()
	:: else
	fi
	started++
	started == PS
}
