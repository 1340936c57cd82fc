// SPDX-License-Identifier: GPL-2.0
/*
 * The public headers as a strict program sees them, beside GNU MP's: here as ISO
 * C11, and in header_cxx_test.cc as ISO C++17. The harness is neither, hence the TAP.
 */
#include <gmpuser.h>
#include <gmpuser/ring.h>

#include <gmp.h>

static struct gmp_chan *numbers;
static struct gmp_mutex mu = { 0 };
static struct gmp_wg wg = { 0 };
static mpz_t product;

static void multiply(void *unused)
{
	unsigned long n = 1;
	struct gmp_case one = gmp_case_recv(numbers, &n);

	while (!gmp_select(&one, 1, GMP_FOREVER) && !one.result) {
		gmp_mutex_lock(&mu);
		mpz_mul_ui(product, product, n);
		gmp_mutex_unlock(&mu);
	}
	gmp_wg_done(&wg);
}

static void factorial(void *unused)
{
	for (int i = 0; i < 4; i++)
		if (!gmp_wg_add(&wg, 1) && gmp_go(multiply, NULL))
			gmp_wg_done(&wg);
	for (unsigned long n = 1; n <= 100; n++)
		gmp_chan_send(numbers, &n);
	gmp_chan_close(numbers);
	gmp_wg_wait(&wg);
}

int main(void)
{
	mpz_t expected;
	int wrong;

	mpz_init_set_ui(product, 1);
	mpz_init(expected);
	mpz_fac_ui(expected, 100);
	numbers = gmp_chan_new(sizeof(unsigned long), 0);
	wrong = gmp_run(factorial, NULL, NULL) || mpz_cmp(product, expected);
	printf("TAP version 13\n1..1\n%sok 1 factorial\n", wrong ? "not " : "");
	return wrong;
}
