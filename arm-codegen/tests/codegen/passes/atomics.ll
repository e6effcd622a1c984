; An update that one instruction computes is one loop of exclusive accesses.
target triple = "thumbv7m-none-eabi"

define i32 @add(ptr %counter, i32 %step) {
  %old = atomicrmw add ptr %counter, i32 %step monotonic
  ret i32 %old
}
;; .LBB0_1:
;;   ldrex r2, [r0]
;;   add r12, r2, r1
;;   strex r3, r12, [r0]
;;   cmp r3, #0
;;   bne.n .LBB0_1
;;   mov r0, r2
;;   bx lr

define i8 @swap(ptr %flag) {
  %old = atomicrmw xchg ptr %flag, i8 1 acquire
  ret i8 %old
}
;;   movs r2, #1
;; .LBB1_1:
;;   ldrexb r1, [r0]
;;   strexb r3, r2, [r0]
;;   cmp r3, #0
;;   bne.n .LBB1_1
;;   dmb #15
;;   mov r0, r1
;;   bx lr

define i1 @compare(ptr %cell, i32 %expected, i32 %new) {
  %outcome = cmpxchg ptr %cell, i32 %expected, i32 %new monotonic monotonic
  %is_swapped = extractvalue { i32, i1 } %outcome, 1
  ret i1 %is_swapped
}
;; .LBB2_1:
;;   ldrex r3, [r0]
;;   cmp r3, r1
;;   bne.n .LBB2_2
;;   strex r12, r2, [r0]
;;   cmp r12, #0
;;   bne.n .LBB2_1
;; .LBB2_2:
;;   clrex
;;   ite eq
;;   moveq r0, #1
;;   movne r0, #0
;;   bx lr
