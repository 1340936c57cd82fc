# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034
#
# What the scripts share: where things are, and how they report.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
out=$(cd "$top" && realpath -m "${O:-build}")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/gmpsched
PATH=$PATH:/usr/sbin:/sbin

say()
{
	echo "${0##*/}: $*" >&2
}

die()
{
	say "$@"
	exit 125
}

# The calling script's opening comment is its manual.
usage()
{
	sed -n '4,/^$/s/^# \?//p' "$0"
}

# A make of our own, whatever jobs and goals the make above us was given.
submake()
{
	mkdir -p "$out"
	MAKEFLAGS='' flock -o "$out" make -s -C "$top" -j"$(nproc)" O="${O:-build}" "$@" >&2
}

nr_ok=0 nr_not_ok=0

# judge LABEL COMMAND...: runs a program that prints TAP, and counts its results.
judge()
{
	local output ok not_ok status=0

	output=$("${@:2}" 2>&1) || status=$?
	ok=$(grep -c '^ok ' <<<"$output") || status=1
	not_ok=$(grep -c '^not ok ' <<<"$output") || :
	if ((status || not_ok)) || grep -qE 'Sanitizer|runtime error|^ok .*# SKIP' <<<"$output"; then
		echo "FAIL $1"
		grep -vE '^(ok |# +(RUN|OK) )' <<<"$output" | head -n 60 || :
		((not_ok)) || not_ok=1
	else
		echo "PASS $1"
	fi
	nr_ok=$((nr_ok + ok)) nr_not_ok=$((nr_not_ok + not_ok))
}

totals()
{
	echo "$nr_ok passed, $nr_not_ok failed"
	((!nr_not_ok))
}
