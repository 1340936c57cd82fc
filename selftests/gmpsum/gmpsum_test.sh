#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# gmpsum against sha256sum itself: the same output, messages in the same places,
# and the same exit status. Then what gmpsum adds.

# shellcheck source=../lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
export LC_ALL=C.UTF-8 GMP_BACKEND=kernel
EMPTY=e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
input=/dev/null

# Runs a command on $input. Sets $got to all that it prints, and its status.
run()
{
	got=$("$@" 2>&1 <"$input" && echo '= 0' || echo "= $?")
}

expect()
{
	[[ $got == "$1" ]] || diff <(echo "$1") <(echo "$got")
}

# Runs gmpsum under the command in $1, and expects what sha256sum last did.
agrees()
{
	local under=$1

	shift
	# shellcheck disable=SC2086
	run $under gmpsum "$@"
	expect "$theirs"
}

same()
{
	run sha256sum "$@"
	theirs=${got//sha256sum/gmpsum}
	agrees '' "$@"
}

as_user='setpriv --reuid=gmptest --regid=gmptest --clear-groups'

# Past what gmpsum hashes on the spot, and more than it has in flight at once.
make_files()
{
	head -c 1M /dev/urandom >big
	split -a 3 -b 1751 big small.
}

odd_names=(plain 'two words' ' lead' 'trail ' '*star' "back\\slash" $'new\nline' $'cr\r'
	$'\ttab\t' $'\e[31mred' "it's" "it's \$x" 'a:b' '#h' 'h#' '~' '{' '{}' 'x) = y' 'naïve 文'
	$'bad\xff' $'c1\xc2\x9b' '-dash')

touch_odd_names()
{
	local name

	for name in "${odd_names[@]}"; do
		echo "$name" >"$name"
	done
}

test_sizes_around_blocks_and_chunks()
{
	local size text

	text=$(seq 60000)
	for size in 0 1 55 56 63 64 65 4095 4096 4097 65535 65536 65537 262144 262145; do
		printf %s "${text:0:size}" >"f$size"
	done
	truncate -s 1M sparse
	same f* sparse
	agrees 'env GMP_BACKEND=embedded' f* sparse
}

test_order_with_every_backend_and_limit()
{
	make_files
	set -- big small.a[a-f]? missing . small.a[g-z]? big
	same "$@"
	agrees 'env GMP_BACKEND=embedded' "$@"
	agrees 'env -u GMP_BACKEND prlimit --nofile=8' "$@"
	agrees "env -u GMP_BACKEND $as_user" "$@"
	agrees "env -u GMP_BACKEND prlimit --nproc=1 $as_user" "$@"
}

test_the_module_does_the_hashing_by_default()
{
	make_files
	# The pipe fills, so gmpsum is still there to be seen.
	env -u GMP_BACKEND gmpsum small.* small.* small.* | {
		head -n 200 >/dev/null
		cat /proc/gmpsched/stat >seen
		cat >/dev/null
	}
	sed -n '/kind=ring/,$p' seen | grep 'completed=[1-9]'
}

test_insisting_on_a_backend_names_the_cause()
{
	# shellcheck disable=SC2086
	run $as_user gmpsum
	expect $'gmpsum: GMP_BACKEND=kernel: cannot use /dev/gmpsched: Permission denied\n= 1'
	GMP_BACKEND=kernal run gmpsum
	expect $'gmpsum: GMP_BACKEND must be kernel or embedded, not kernal\n= 1'
}

test_names_in_messages()
{
	same -- "${odd_names[@]}" ''
	LC_ALL=C same -- "${odd_names[@]}"
}

test_names_in_sums_and_back()
{
	touch_odd_names
	same -- "${odd_names[@]}"
	echo "${theirs%= 0}" >list
	same -b -- "${odd_names[@]}"
	echo "${theirs%= 0}" >>list
	same --tag -- "${odd_names[@]}"
	echo "${theirs%= 0}" >>list
	same -c --strict list
	cmp <(gmpsum -z -- "${odd_names[@]}") <(sha256sum -z -- "${odd_names[@]}")
}

test_standard_input_and_special_files()
{
	seq 50000 >file
	input='file'
	same
	same - file - /dev/stdin
	same /proc/version file /sys/devices/system/cpu/possible /dev/null /proc/self/mem
	[[ $(seq 50000 | gmpsum /dev/stdin -) == "$(seq 50000 | sha256sum /dev/stdin -)" ]]
	[[ $({ read -r _ && gmpsum; } <file) == "$(seq 2 50000 | sha256sum)" ]]
}

test_a_result_does_not_wait_for_more_input()
{
	local line

	: >empty
	coproc gmpsum -c
	echo "$EMPTY  empty" >&"${COPROC[1]}"
	read -r -t 20 line <&"${COPROC[0]}"
	kill $!
	[[ $line == 'empty: OK' ]]
}

test_a_lost_output_is_an_error()
{
	run sh -c 'gmpsum >/dev/full'
	expect $'gmpsum: write error: No space left on device\n= 1'
	run sh -c 'gmpsum /proc/version >&-'
	expect $'gmpsum: write error: Bad file descriptor\n= 1'
}

test_options_that_conflict()
{
	local options

	for options in '--tag -t' -cz '-c --tag' -cb --ignore-missing --status -w --quiet --strict \
		--bogus --st; do
		# shellcheck disable=SC2086
		GMP_BACKEND='' same $options
	done
}

test_check_results_and_options()
{
	local options

	: >good
	echo x >bad
	printf "$EMPTY  %s\n" good missing bad . bad >list
	printf 'junk\n%s  good\n' $EMPTY >junky
	echo "$EMPTY  missing" >absent
	for options in '' --quiet --status -w --ignore-missing; do
		same -c ${options:+"$options"} list junky absent nolist . bad
	done
	same -c junky
	same -c --strict junky
	same -c --ignore-missing absent
	echo "$EMPTY  -" >>junky
	input=junky same -cw
}

test_check_line_forms()
{
	: >f
	printf '%s\n' "$EMPTY  f"$'\r' "${EMPTY^^}  f" '' $'\r' '# note' ' # no note' '  ' \
		"  $EMPTY *f" "$EMPTY"$'\t f' "$EMPTY f" "${EMPTY}0  f" "${EMPTY:1}  f" "$EMPTY" \
		"$EMPTY " "$EMPTY  " "$EMPTY  f " "\\$EMPTY  f" "\\$EMPTY  f\\" "\\$EMPTY  \\x" \
		"SHA256 (f) = $EMPTY" "SHA256(f)= $EMPTY" "SHA256  (f) = $EMPTY" "SHA256 (f) $EMPTY" \
		"SHA256 (f) = $EMPTY x" "SHA256 () = $EMPTY" "MD5 (f) = ${EMPTY:32}" SHA256 >list
	printf '%s' "$EMPTY  f" >>list
	same -cw list
	printf '%s\n' "$EMPTY f" "$EMPTY  f" >bsd
	same -cw bsd
}

test_check_lists_that_sha256sum_misreads()
{
	: >f
	printf '\xef\xbb\xbf%s  f\r\n' $EMPTY >bom
	echo "$EMPTY f" >bsd
	echo "SHA256 (f) = $EMPTY " >padded
	run gmpsum -c --strict bom bsd padded
	expect $'f: OK\nf: OK\nf: OK\n= 0'
	printf '\xff\xfee\x003\x00' >wide
	gmpsum -z f f >zero
	run gmpsum -c wide zero
	[[ $got == *'wide: no properly'*UTF-16*'zero: no properly'*'= 1' ]]
}

test_recursion_matches_find_and_sort()
{
	mkdir -p tree/{a,a.b,a-,empty,a/b/c/d/e/f/g}
	(cd tree/a.b && touch_odd_names)
	touch tree/{a.txt,a0,B,.hidden,a-/x,a/z,a/b/z,a/b/c/d/e/f/g/z}
	mkfifo tree/fifo
	ln -s .. tree/a/loop
	ln -s a.txt tree/link
	ln -s tree top
	theirs=$(find top/ -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum tree/link)
	run gmpsum -r tree/link top
	expect "$theirs"$'\n= 0'

	# A list does not list itself.
	cd tree
	gmpsum -r >SUMS
	sha256sum -c --quiet SUMS
}

test_recursion_goes_on_past_errors()
{
	mkdir -p t/{a,b/loop}
	touch t/{a/x,b/secret,c}
	chmod 0 t/a t/b/secret
	mount --bind t t/b/loop
	# shellcheck disable=SC2086
	run env -u GMP_BACKEND $as_user gmpsum -r t
	umount t/b/loop
	expect "gmpsum: t/a: Permission denied
gmpsum: t/b/loop: Too many levels of symbolic links
gmpsum: t/b/secret: Permission denied
$EMPTY  t/c
= 1"
}

test_recursion_past_path_max_and_the_descriptor_limit()
{
	local path

	path=$(printf 'directory-with-a-rather-long-name/%.0s' {1..100})
	mkdir -p "t/$path"
	(cd "t/$path" && mkdir -p "$path" && : >"$path/bottom" && : >middle)
	: >t/top
	prlimit --nofile=16 gmpsum -r t >list
	printf "$EMPTY  t/%s\n" "$path${path}bottom" "${path}middle" top | cmp - list
	gmpsum -c --quiet list
}

test_a_terminal_gets_progress_and_no_raw_names()
{
	local name=$'\e]0;owned\a' end=$((SECONDS + 20))

	mkfifo "$name"
	NAME=$name TERM=xterm script -qfec "gmpsum \"\$NAME\"" /dev/null >screen &
	until [[ $(<screen) == *iB/s* ]] || ((SECONDS > end)); do
		echo more
		sleep 0.2
	done >"$name"
	wait $!
	got=$(<screen)
	[[ $got == *'0 files, '*'iB/s'*owned*$'\r\e[K'[0-9a-f]*"  ''\$'\\033'']0;owned'\$'\\a'"* ]]
	[[ $got != *$'\e]'* ]]
}

tap_main
