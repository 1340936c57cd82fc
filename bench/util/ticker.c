// SPDX-License-Identifier: MIT
/* Write the time to a pipe every 2 ms, from outside the runtime that is being measured. */
#include <unistd.h>

#include "bench.h"

int main(void)
{
	int64_t now;

	do {
		bench_block(2 * MS);
		now = bench_now();
	} while (write(STDOUT_FILENO, &now, sizeof(now)) == sizeof(now));
}
