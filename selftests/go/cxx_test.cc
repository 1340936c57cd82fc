// SPDX-License-Identifier: GPL-2.0
/*
 * C++ in goroutines. The language runtime keeps the exceptions that are being
 * handled in a list for each thread, which must follow the goroutine instead.
 *
 * The harness is not C++, so this prints its own TAP.
 */
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <gmp.h>
#include <gmpuser.h>

static std::atomic<int> right;

constexpr int GOROUTINES = 20;

static void wait_a_little()
{
	gmp_yield();
	gmp_sleep(static_cast<int64_t>(gmp_id() % 5) * 50000);
}

static void throw_after_waiting(void *)
{
	try {
		wait_a_little();
		throw gmp_id();
	} catch (uint64_t id) {
		right += id == gmp_id();
	}
}

static void wait_in_a_handler(void *)
{
	bool none_inherited = !std::current_exception();

	try {
		try {
			throw gmp_id();
		} catch (...) {
			wait_a_little();
			throw;
		}
	} catch (const uint64_t &id) {
		wait_a_little();
		right += none_inherited && id == gmp_id();
	}
}

struct waits_when_destroyed {
	~waits_when_destroyed()
	{
		wait_a_little();
		right += std::uncaught_exceptions() == 1;
	}
};

static void wait_while_unwinding(void *)
{
	try {
		waits_when_destroyed object;

		throw 0;
	} catch (int) {
		right -= std::uncaught_exceptions();
	}
}

static void use_gnu_mp(void *)
{
	mpz_t n;

	mpz_init_set_ui(n, gmp_id());
	errno = EDOM;
	wait_a_little();
	right += errno == EDOM && mpz_get_ui(n) == gmp_id() && *gmp_version;
	mpz_clear(n);
}

static bool passes(void (*fn)(void *))
{
	gmp_opts opts = {};

	right = 0;
	opts.procs = 2;
	if (gmp_start(&opts) || strcmp(gmp_backend(), getenv("GMP_BACKEND")) != 0)
		return false;
	for (int i = 0; i < GOROUTINES; i++)
		gmp_go(fn, nullptr);
	return !gmp_stop(GMP_FOREVER, nullptr) && right == GOROUTINES;
}

int main()
{
	static const struct {
		const char *name;
		void (*fn)(void *);
	} tests[] = {
		{ "throw_after_waiting", throw_after_waiting },
		{ "wait_in_a_handler", wait_in_a_handler },
		{ "wait_while_unwinding", wait_while_unwinding },
		{ "use_gnu_mp", use_gnu_mp },
	};
	int number = 0, failed = 0;

	printf("TAP version 13\n1..%zu\n", sizeof(tests) / sizeof(*tests));
	for (const auto &test : tests) {
		bool ok = passes(test.fn);

		printf("%s %d %s\n", ok ? "ok" : "not ok", ++number, test.name);
		fflush(stdout);
		failed += !ok;
	}
	return failed != 0;
}
