/* SPDX-License-Identifier: GPL-2.0 */
/*
 * kmod/handoff.c: Ms that block anywhere, and one P that is lent, retaken and reclaimed.
 * No two Ms are ever in the runtime with the P, and the status names the M that has it.
 *
 * BUG: the status does not name its owner, so a stale reclaim can succeed.
 */
#define MS 3
#define NOBODY 255

mtype = { idle, running, syscall }
mtype status = idle
byte owner = NOBODY, using
bool has_p[MS]

#ifdef BUG
#define IS_MINE true
#else
#define IS_MINE (owner == _pid)
#endif

active [MS] proctype m() {
	bool lent

	do
	/* Dispatch, to this M as a spare or as one that has come back without a P. */
	:: atomic { !has_p[_pid] && status == syscall -> status = idle; owner = NOBODY }
	:: atomic { !has_p[_pid] && status == idle -> status = running; owner = _pid }
	   has_p[_pid] = true
	/* In the runtime a block keeps the P, so it is only a delay. */
	:: has_p[_pid] ->
		using++
		assert(using == 1 && status == running && owner == _pid)
		using--
	/* In a G: the switch hook lends, and later reclaims. */
	:: has_p[_pid] ->
		has_p[_pid] = false
		atomic { assert(status == running); status = syscall; lent = true }
		atomic {
			if
			:: status == syscall && IS_MINE -> status = running
			:: else -> lent = false
			fi
		}
		atomic { has_p[_pid] = lent; lent = false }
	/* Parking. */
	:: has_p[_pid] -> has_p[_pid] = false; atomic { status = idle; owner = NOBODY }
	od
}
