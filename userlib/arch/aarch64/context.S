/* SPDX-License-Identifier: MIT */
/*
 * See ../context.h. A saved context, upward from its stack pointer:
 * x29, x30, x19 to x28, d8 to d15, fpcr.
 *
 * The property note claims branch target identification, for which each entry
 * has a landing pad. It does not claim return address signing, since x30 is saved
 * as it is (callers may sign their own), nor the guarded control stack, which is
 * not switched.
 */
#define CONTEXT_SIZE 176
#define BTI_C hint 34

.macro func name
	.globl \name
	.hidden \name
	.type \name, %function
	.p2align 4
\name:
	.cfi_startproc
	BTI_C
.endm

.macro endfunc name
	.cfi_endproc
	.size \name, . - \name
.endm

.macro each_pair op
	\op x29, x30, 0
	\op x19, x20, 16
	\op x21, x22, 32
	\op x23, x24, 48
	\op x25, x26, 64
	\op x27, x28, 80
	\op d8, d9, 96
	\op d10, d11, 112
	\op d12, d13, 128
	\op d14, d15, 144
.endm

.macro save_pair a, b, at
	stp \a, \b, [sp, \at]
	.cfi_rel_offset \a, \at
	.cfi_rel_offset \b, \at + 8
.endm

.macro load_pair a, b, at
	ldp \a, \b, [sp, \at]
	.cfi_restore \a
	.cfi_restore \b
.endm

.macro save_context
	sub sp, sp, CONTEXT_SIZE
	.cfi_adjust_cfa_offset CONTEXT_SIZE
	each_pair save_pair
	mrs x9, fpcr
	str x9, [sp, 160]
	mov x10, sp
	str x10, [x0]
.endm

	.text

func gmp_ctx_switch
	save_context
	mov sp, x1 /* the same layout, so the unwind rules still hold */
	ldr x10, [sp, 160]
	cmp x9, x10
	b.eq 1f
	msr fpcr, x10
1:	each_pair load_pair
	add sp, sp, CONTEXT_SIZE
	.cfi_adjust_cfa_offset -CONTEXT_SIZE
	mov x0, x2
	ret
endfunc gmp_ctx_switch

func gmp_ctx_start
	save_context
	mov sp, x1
	.cfi_undefined x30 /* a goroutine's outermost frame */
	mov x29, xzr
	mov x0, x2
	blr x3
	brk 0
endfunc gmp_ctx_start

.macro describe_pair a, b, at
	.cfi_rel_offset \a, \at
	.cfi_rel_offset \b, \at + 8
.endm

func gmp_ctx_backtrace
	stp x19, x30, [sp, -16]!
	mov x19, x2
	.cfi_def_cfa x19, CONTEXT_SIZE
	each_pair describe_pair
	blr x3
	.globl gmp_ctx_backtrace_return
	.hidden gmp_ctx_backtrace_return
gmp_ctx_backtrace_return:
	ldp x19, x30, [sp], 16
	ret
endfunc gmp_ctx_backtrace

func gmp_ctx_reset_fp
	mrs x9, fpcr
	cbz x9, 1f
	msr fpcr, xzr
1:	ret
endfunc gmp_ctx_reset_fp

	.section .note.gnu.property, "a"
	.p2align 3
	.word 4, 16, 5 /* name size, descriptor size, NT_GNU_PROPERTY_TYPE_0 */
	.asciz "GNU"
	.word 0xc0000000, 4, 1, 0 /* GNU_PROPERTY_AARCH64_FEATURE_1_AND: BTI */

	.section .note.GNU-stack, "", %progbits
