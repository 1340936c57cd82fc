// SPDX-License-Identifier: MIT
#include "arch/context.h"
#include "go/debugger.h"
#include "go/runtime.h"

#define TEXT(x)	 #x
#define VALUE(x) TEXT(x)

const struct gmp_debugger gmp_debugger = {
	.pool = &gmp_pool_layout,
	.task = &gmp_task_layout,
	.ms = &gmp_rt.ms,
	.outermost = gmp_ctx_start,
	.g_size = sizeof(struct gmp_g),
	.g_id = offsetof(struct gmp_g, id),
	.g_status = offsetof(struct gmp_g, status),
	.g_reason = offsetof(struct gmp_g, reason),
	.g_fn = offsetof(struct gmp_g, fn),
	.g_task = offsetof(struct gmp_g, task),
	.g_flags = offsetof(struct gmp_g, probe) + 1, /* a bit-field has no offset of its own */
	.g_origin = offsetof(struct gmp_g, origin),
	.g_sp = offsetof(struct gmp_g, sp),
	.g_stack = offsetof(struct gmp_g, stack),
	.stack_origin = offsetof(struct gmp_stack, origin),
	.stack_born = offsetof(struct gmp_stack, born),
	.m_next = offsetof(struct gmp_m, next),
	.m_curg = offsetof(struct gmp_m, curg),
	.m_tid = offsetof(struct gmp_m, tid),
};

/* C has no constant for the distance between two objects. */
/* clang-format off */
__asm__(".pushsection .note.gmpuser, \"a\", %note\n"
	".balign 4\n"
	".long 2f - 1f, 4, " VALUE(GMP_DEBUGGER_VERSION) "\n"
	"1: .asciz \"" GMP_DEBUGGER_NOTE "\"\n"
	"2: .balign 4\n"
	".long gmp_debugger - .\n"
	".popsection");
/* clang-format on */
