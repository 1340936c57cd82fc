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
