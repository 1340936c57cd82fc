/* SPDX-License-Identifier: MIT */
/*
 * See ../context.h. A saved context, upward from its stack pointer:
 * mxcsr, x87 control word, r15, r14, r13, r12, rbx, rbp, return address.
 *
 * Loading the floating-point controls is slow, so it is done only when they
 * differ. The exception flags are not controls, and stay with the thread.
 *
 * This file carries no shadow-stack property note, on purpose: it does not
 * switch shadow stacks, and so the loader leaves them off for the process.
 */
#define MXCSR_CONTROLS 0xffc0
#define MXCSR_DEFAULT 0x1f80
#define X87_DEFAULT 0x37f

.macro func name
	.globl \name
	.hidden \name
	.type \name, @function
	.p2align 4
\name:
	.cfi_startproc
.endm

.macro endfunc name
	.cfi_endproc
	.size \name, . - \name
.endm

.macro save_context
	.irp reg, rbp, rbx, r12, r13, r14, r15
	pushq %\reg
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset %\reg, 0
	.endr
	subq $8, %rsp
	.cfi_adjust_cfa_offset 8
	stmxcsr (%rsp)
	fnstcw 4(%rsp)
	movq %rsp, (%rdi)
.endm

	.text

func gmp_ctx_switch
	save_context
	movl (%rsp), %ecx
	movzwl 4(%rsp), %edi
	movq %rsi, %rsp /* the same layout, so the unwind rules still hold */
	xorl (%rsp), %ecx
	andl $MXCSR_CONTROLS, %ecx
	xorw 4(%rsp), %di
	orl %edi, %ecx
	jnz 2f
1:	.cfi_remember_state
	addq $8, %rsp
	.cfi_adjust_cfa_offset -8
	.irp reg, r15, r14, r13, r12, rbx, rbp
	popq %\reg
	.cfi_adjust_cfa_offset -8
	.cfi_restore %\reg
	.endr
	movq %rdx, %rax
	ret
2:	.cfi_restore_state
	ldmxcsr (%rsp)
	fldcw 4(%rsp)
	jmp 1b
endfunc gmp_ctx_switch

func gmp_ctx_start
	save_context
	movq %rsi, %rsp
	.cfi_undefined %rip /* a goroutine's outermost frame */
	xorl %ebp, %ebp
	movq %rdx, %rdi
	call *%rcx
	ud2
endfunc gmp_ctx_start

func gmp_ctx_backtrace
	pushq %rbx
	movq %rdx, %rbx
	.cfi_def_cfa %rbx, 64
	.set at, -16
	.irp reg, rbp, rbx, r12, r13, r14, r15
	.cfi_offset %\reg, at
	.set at, at - 8
	.endr
	call *%rcx
	.globl gmp_ctx_backtrace_return
	.hidden gmp_ctx_backtrace_return
gmp_ctx_backtrace_return:
	popq %rbx
	.cfi_def_cfa %rsp, 8
	ret
endfunc gmp_ctx_backtrace

func gmp_ctx_reset_fp
	stmxcsr -8(%rsp)
	fnstcw -4(%rsp)
	movl -8(%rsp), %eax
	andl $MXCSR_CONTROLS, %eax
	cmpl $MXCSR_DEFAULT, %eax
	jne 1f
	cmpw $X87_DEFAULT, -4(%rsp)
	jne 1f
	ret
1:	movl $MXCSR_DEFAULT, -8(%rsp)
	movw $X87_DEFAULT, -4(%rsp)
	ldmxcsr -8(%rsp)
	fldcw -4(%rsp)
	ret
endfunc gmp_ctx_reset_fp

	.section .note.GNU-stack, "", @progbits
