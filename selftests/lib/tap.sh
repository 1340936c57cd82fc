# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For tests in shell. Each function named test_* is a test: it runs in a subshell,
# in an empty directory, and fails at the first command that fails.

tap_main()
{
	local name names top status n=0 failed=0

	mapfile -t names < <(compgen -A function test_)
	top=$(mktemp -d) && chmod 755 "$top" || exit
	printf 'TAP version 13\n1..%d\n' "${#names[@]}"
	for name in "${names[@]}"; do
		mkdir "$top/$name"
		(
			set -eE -o pipefail
			trap 'echo "line $LINENO: $BASH_COMMAND" >&2' ERR
			cd "$top/$name"
			"$name"
		) >"$top/log" 2>&1 </dev/null
		status=$?
		if ((status)); then
			head -n 40 "$top/log" | cat -v | sed 's/^/# /'
			printf 'not '
			failed=1
		fi
		echo "ok $((++n)) ${name#test_}"
	done
	rm -rf "$top"
	return "$failed"
}
