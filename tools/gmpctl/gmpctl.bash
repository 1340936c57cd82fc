# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Completion for gmpctl. Commands and options come from its --help.

_gmpctl()
{
	local gmpctl=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} words

	if [[ $previous == = ]]; then
		previous=${COMP_WORDS[COMP_CWORD - 2]}
	fi
	if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
		words="$("$gmpctl" --help | sed -n 's/^  \([a-z]\+\)  .*/\1/p') --help --version"
	elif [[ $word == -* ]]; then
		words=$("$gmpctl" "$command" --help 2>/dev/null | sed -n 's/^  -., \(--[a-z-]*\).*/\1/p')
	else
		case $command:$previous in
		*:--pid | *:-p) words=$("$gmpctl" procs 2>/dev/null | awk 'NR > 1 && $3 { print $3 }') ;;
		*:--sched | *:-s) words=$("$gmpctl" procs 2>/dev/null | awk 'NR > 1 { print $1 }') ;;
		goroutines:*) words=$(cd /proc && echo [0-9]*) ;;
		policy:--floor | policy:-f) words='on off' ;;
		policy:--thermal-zone | policy:-z)
			words="none $(cat /sys/class/thermal/thermal_zone*/type 2>/dev/null)"
			;;
		policy:*) words=$("$gmpctl" policy 2>/dev/null | sed -n 's/^  \(.*=\).*/\1/p') ;;
		pstate:step | pstate:walk | pstate:pin)
			words=$("$gmpctl" pstate 2>/dev/null | sed -n 's/^  . \(P[0-9]*\) .*/\1/p')
			;;
		pstate:--cpu | pstate:-c) words=$(seq 0 $(($(nproc --all) - 1))) ;;
		pstate:*) words='step walk pin release' ;;
		procs:*) words=default ;;
		trace:* | replay:*) compopt -o default ;;
		esac
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -F _gmpctl gmpctl
