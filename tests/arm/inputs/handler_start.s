@ Raises two exceptions with known values in the registers, and exits with status 0 if those have survived.
	.syntax unified
	.arch armv7-a
	.fpu vfpv3
	.arm

	.macro expect reg, value
	ldr r4, =\value
	cmp \reg, r4
	bne fail
	.endm

	.macro raise instruction
	ldr r0, =0x5a5a5a5a
	.irp each, d0, d1, d7, d16, d31
	vmov \each, r0, r0
	.endr
	mov r0, #0x20000000
	vmsr fpscr, r0
	mov r12, #12
	\instruction
1:	expect r12, 12
	vmrs r0, fpscr
	expect r0, 0x20000000
	.irp each, d0, d1, d7, d16, d31
	vmov r0, r1, \each
	expect r0, 0x5a5a5a5a
	.endr
	.endm

	.balign 32
vectors:
	b fail
	ldr pc, =on_undefined
	ldr pc, =on_call
	b fail
	b fail

	.globl _start
_start:
	adr r0, vectors
	mcr p15, 0, r0, c12, c0, 0
	mov r0, #0xf00000
	mcr p15, 0, r0, c1, c0, 2
	isb
	mov r0, #0x40000000
	vmsr fpexc, r0
	ldr sp, =stack_top
	cps #0x1b
	ldr sp, =stack_top
	cps #0x1f

	raise "udf #0"
	raise "svc #1"
	ldr r0, =seen_return_address
	ldr r0, [r0]
	expect r0, 1b
	ldr r1, =0x20026
	b exit
fail:
	mov r1, #0
exit:
	mov r0, #0x18
	svc #0x123456

	.globl litter
	.type litter, %function
litter:
	mov r12, #0
	vmsr fpscr, r12
	.irp each, d0, d1, d7, d16, d31
	vmov \each, r12, r12
	.endr
	bx lr

	.bss
	.globl seen_return_address
seen_return_address:
	.space 1024
stack_top:
