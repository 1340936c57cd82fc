#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The coldread example on its slow disk: page faults overlap on one P. The disk's
# own counters are the witness, so nothing here depends on the speed of the host.

set -u

n=0
check()
{
	if (($2)); then echo "ok $((++n)) $1"; else echo "not ok $((++n)) $1"; fi
}

number_before()
{
	[[ $output =~ ([0-9]+)\ $1 ]] && echo "${BASH_REMATCH[1]}" || echo 0
}

echo 'TAP version 13'
echo '1..3'
output=$(GMP_BACKEND=kernel "$GMP_TOP/examples/coldread/slow-disk" 16 2>&1)
status=$?
echo "# ${output//$'\n'/$'\n'# }"

check 'every lookup finds its value, on the disk' "!$status && $(number_before major) >= 200"
check 'faults overlap' "$(number_before reads) >= 2"
check 'the ticker runs meanwhile' "$(number_before ticks) >= 2"
