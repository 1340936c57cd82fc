/* SPDX-License-Identifier: MIT */
/*
 * The context switch. A context is a stack pointer, below which lie the
 * registers that the ABI has a callee preserve and the floating-point controls.
 */
#ifndef GMP_ARCH_CONTEXT_H
#define GMP_ARCH_CONTEXT_H

#include <ucontext.h>

#pragma GCC visibility push(hidden)

/* A function may keep its data this far below the stack pointer. */
#ifdef __x86_64__
#define GMP_RED_ZONE		 128
#define gmp_ucontext_sp(context) ((context)->uc_mcontext.gregs[REG_RSP])
#else
#define GMP_RED_ZONE		 0
#define gmp_ucontext_sp(context) ((context)->uc_mcontext.sp)
#endif

struct gmp_m;

/* Saves the caller in *@save and resumes @to, where the call that saved it returns @m. */
struct gmp_m *gmp_ctx_switch(void **save, void *to, struct gmp_m *m);

/* Saves the caller in *@save and calls entry(m), which never returns, on the stack below @top. */
struct gmp_m *gmp_ctx_start(void **save, void *top, struct gmp_m *m, void (*entry)(struct gmp_m *));

/* Puts the floating-point controls as a new process has them. */
void gmp_ctx_reset_fp(void);

/*
 * Calls walk(frames, max) from a frame that an unwinder takes for the saved
 * context @sp, and so goes on up that context's stack. The stand-in's own return
 * address is gmp_ctx_backtrace_return.
 */
int gmp_ctx_backtrace(void **frames, int max, void *sp, int (*walk)(void **frames, int max));
extern char gmp_ctx_backtrace_return[];

#pragma GCC visibility pop

#endif
