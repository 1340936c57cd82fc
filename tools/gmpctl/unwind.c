// SPDX-License-Identifier: MIT
/*
 * Backtraces of another process, by libdw from the registers that we give it.
 *
 * A goroutine that is switched out has its registers on its stack. A thread that
 * sleeps has two of them in /proc, which is mostly enough. Only otherwise is a
 * thread stopped, and never in a system call that a stop would end with EINTR.
 */
#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <gmpsched/go.h>

#include "target.h"

#define BLOCK	       4096
#define OUTERMOST_SIZE 128 /* gmp_ctx_start() is shorter */
#define STOP_PATIENCE  SEC

/* By DWARF's numbers. */
struct registers {
	Dwarf_Word value[32];
	uint32_t known;
	Dwarf_Word pc;
};

static void set(struct registers *regs, unsigned int number, Dwarf_Word value)
{
	regs->value[number] = value;
	regs->known |= 1U << number;
}

/* userlib/arch has the layouts of a saved context. */
#if defined(__x86_64__)

#define SP	      7
#define CONTEXT_WORDS 8

static void from_context(struct registers *regs, const uint64_t *saved)
{
	static const unsigned int numbers[] = { 15, 14, 13, 12, 3, 6 };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		set(regs, numbers[i], saved[1 + i]);
	regs->pc = saved[7];
}

static void from_thread(struct registers *regs, const struct user_regs_struct *r)
{
	const Dwarf_Word values[] = { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
				      r->rbp, r->rsp, r->r8,  r->r9,  r->r10, r->r11,
				      r->r12, r->r13, r->r14, r->r15 };

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		set(regs, i, values[i]);
	regs->pc = r->rip;
}

#elif defined(__aarch64__)

#define SP	      31
#define CONTEXT_WORDS 22

static void from_context(struct registers *regs, const uint64_t *saved)
{
	set(regs, 29, saved[0]);
	set(regs, 30, saved[1]);
	for (int i = 0; i < 10; i++)
		set(regs, 19 + i, saved[2 + i]);
	regs->pc = saved[1];
}

static void from_thread(struct registers *regs, const struct user_regs_struct *r)
{
	for (size_t i = 0; i < ARRAY_SIZE(r->regs); i++)
		set(regs, i, r->regs[i]);
	set(regs, SP, r->sp);
	regs->pc = r->pc;
}

#endif

/* The walk that is under way. */
static struct {
	const struct registers *regs;
	uint64_t block_at;
	char block[BLOCK];
} walk;

static pid_t no_next_thread(Dwfl *dwfl, void *target, void **thread)
{
	return 0;
}

static bool any_thread(Dwfl *dwfl, pid_t tid, void *target, void **thread)
{
	return true;
}

static bool read_memory(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *target)
{
	uint64_t offset = address % BLOCK;

	if (offset + sizeof(*word) > BLOCK)
		return target_read(target, address, word, sizeof(*word));
	if (walk.block_at != address - offset) {
		walk.block_at = UINT64_MAX;
		if (!target_read(target, address - offset, walk.block, BLOCK))
			return false;
		walk.block_at = address - offset;
	}
	memcpy(word, walk.block + offset, sizeof(*word));
	return true;
}

static bool give_registers(Dwfl_Thread *thread, void *unused)
{
	for (size_t i = 0; i < ARRAY_SIZE(walk.regs->value); i++)
		if (walk.regs->known >> i & 1)
			dwfl_thread_state_registers(thread, (int)i, 1, &walk.regs->value[i]);
	dwfl_thread_state_register_pc(thread, walk.regs->pc);
	return true;
}

void unwind_init(struct target *t)
{
	static const Dwfl_Thread_Callbacks callbacks = {
		.next_thread = no_next_thread,
		.get_thread = any_thread,
		.memory_read = read_memory,
		.set_initial_registers = give_registers,
	};
	/* We run on what it runs on, and its own files may have been deleted. */
	static Elf *self;

	self = self  ?:
		       elf_begin(open("/proc/self/exe", O_RDONLY | O_CLOEXEC), ELF_C_READ_MMAP,
				 NULL);
	dwfl_attach_state(t->symbols->dwfl, self, t->pid, &callbacks, t);
}

static int add_frame(Dwfl_Frame *frame, void *arg)
{
	struct backtrace *trace = arg;
	Dwarf_Addr pc;
	bool exact;

	if (!dwfl_frame_pc(frame, &pc, &exact))
		return DWARF_CB_ABORT;
	trace->pc[trace->len++] = pc - !exact;
	return trace->len < MAX_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static void unwind(const struct target *t, const struct registers *regs, struct backtrace *trace)
{
	walk.regs = regs;
	walk.block_at = UINT64_MAX;
	trace->len = 0;
	dwfl_getthread_frames(t->symbols->dwfl, t->pid, add_frame, trace);
	walk.regs = NULL;
	trace->complete = trace->len >= 2 &&
			  trace->pc[trace->len - 1] - (uintptr_t)t->at.outermost < OUTERMOST_SIZE;
	if (trace->complete)
		trace->len -= 2; /* the runtime's own, which every goroutine has */
}

void unwind_context(const struct target *t, uint64_t sp, struct backtrace *trace)
{
	uint64_t saved[CONTEXT_WORDS];
	struct registers regs = {};

	if (!target_read(t, sp, saved, sizeof(saved)))
		return;
	from_context(&regs, saved);
	set(&regs, SP, sp + sizeof(saved));
	regs.pc--;
	unwind(t, &regs, trace);
}

/* Returns the signal that @tid was about to take, or 0; -1 if it has not stopped. */
static int stop_thread(pid_t tid)
{
	int64_t deadline = gmp_now() + STOP_PATIENCE;
	int status;
	pid_t got;

	if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) || ptrace(PTRACE_INTERRUPT, tid, NULL, NULL))
		return -1;
	/* One that is stuck in a driver stays ours until we exit. */
	while (!(got = waitpid(tid, &status, __WALL | WNOHANG)) && gmp_now() < deadline)
		gmp_sleep(100 * USEC);
	if (got <= 0 || !WIFSTOPPED(status))
		return -1;
	return status >> 16 ? 0 : WSTOPSIG(status);
}

static void unwind_stopped(const struct target *t, pid_t tid, struct backtrace *trace)
{
	struct user_regs_struct user;
	struct registers regs = {};
	long signal = stop_thread(tid);

	if (signal < 0)
		return;
	if (!ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &(struct iovec){ &user, sizeof(user) })) {
		from_thread(&regs, &user);
		unwind(t, &regs, trace);
	}
	ptrace(PTRACE_DETACH, tid, NULL, signal);
}

/* Does the system call go on afterwards, as if nothing had happened? */
static bool survives_stop(const struct target *t, long nr, uint64_t fd)
{
	static const char *const calls[] = { "futex",	 "nanosleep", "clock_nanosleep",
					     "poll",	 "ppoll",     "select",
					     "pselect6", "wait4",     "waitid",
					     "flock",	 "pause" };
	struct stat st;
	char path[64];

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (!strcmp(syscall_name(nr), calls[i]))
			return true;
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", t->pid, (int)fd);
	return nr == SYS_read && !stat(path, &st) && S_ISFIFO(st.st_mode);
}

void unwind_thread(const struct target *t, pid_t tid, struct backtrace *trace)
{
	/* This also shows that @tid is the target's, and not a number that it made up. */
	char *text = read_file("/proc/%d/task/%d/syscall", t->pid, tid), *end;
	struct registers regs = {};
	uint64_t word[9];
	size_t n = 0;

	if (!text)
		return;
	/* "running"; or the call, its arguments if it is not -1, and then sp and pc. */
	for (; n < ARRAY_SIZE(word); n++, text = end) {
		word[n] = strtoull(text, &end, 0);
		if (end == text)
			break;
	}
	if (n < 3) {
		unwind_stopped(t, tid, trace);
		return;
	}
	trace->syscall = (long)word[0];
	trace->preempted = trace->syscall == SYS_ioctl && (uint32_t)word[2] == GMP_GO_YIELD;
	set(&regs, SP, word[n - 2]);
	regs.pc = word[n - 1];
	unwind(t, &regs, trace);
	if (!trace->complete && (trace->preempted || survives_stop(t, trace->syscall, word[1])))
		unwind_stopped(t, tid, trace);
}
