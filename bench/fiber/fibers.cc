// SPDX-License-Identifier: MIT
/*
 * spawn, yield, pingpong and queue, on Boost.Fiber. It runs on its default
 * scheduler, one thread, where it pays for no traffic between CPUs.
 */
#include <boost/fiber/all.hpp>
#include <string>
#include <vector>

#include "bench.h"

using namespace boost::fibers;

static pooled_fixedsize_stack stacks(64 * 1024);

struct group {
	std::vector<fiber> fibers;

	template <typename Fn> void go(Fn fn)
	{
		fibers.emplace_back(std::allocator_arg, stacks, fn);
	}

	~group()
	{
		for (fiber &f : fibers)
			f.join();
	}
};

/* A fiber gets its stack when it is made. Running each at once lets the next reuse it. */
static void spawn()
{
	long done = 0;

	for (int i = 0; i < SPAWN_TASKS; i++)
		fiber(launch::dispatch, std::allocator_arg, stacks, [&done] { done++; }).detach();
	bench_check(done == SPAWN_TASKS);
}

static void yield()
{
	group group;

	for (int i = 0; i < YIELD_TASKS; i++)
		group.go([] {
			for (int turn = 0; turn < YIELD_TURNS; turn++)
				boost::this_fiber::yield();
		});
}

static void pingpong()
{
	unbuffered_channel<long> ping, pong;
	group group;

	group.go([&] {
		for (long n : ping)
			pong.push(n);
	});
	for (long i = 0; i < PINGPONG_TRIPS; i++) {
		ping.push(i);
		bench_check(pong.value_pop() == i);
	}
	ping.close();
}

static void queue()
{
	buffered_channel<long> channel(QUEUE_CAPACITY);
	group group;

	for (int pair = 0; pair < QUEUE_PAIRS; pair++) {
		group.go([&] {
			for (long i = 0; i < QUEUE_ITEMS; i++)
				channel.push(i);
		});
		group.go([&] {
			for (long i = 0; i < QUEUE_ITEMS; i++)
				channel.value_pop();
		});
	}
}

int main(int argc, char **argv)
{
	const std::string name = argc == 2 ? argv[1] : "";

	if (name == "spawn")
		bench_throughput(spawn, SPAWN_TASKS);
	else if (name == "yield")
		bench_throughput(yield, YIELD_TASKS * YIELD_TURNS);
	else if (name == "pingpong")
		bench_throughput(pingpong, PINGPONG_TRIPS);
	else if (name == "queue")
		bench_throughput(queue, QUEUE_PAIRS * QUEUE_ITEMS);
	else
		bench_fail(__FILE__, __LINE__, "no such workload");
}
