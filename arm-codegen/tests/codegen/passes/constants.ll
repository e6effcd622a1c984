; Constants leave loops, and one that no move can make comes from a pool.
target triple = "thumbv7em-none-eabihf"

define void @hoisted(ptr %port) {
entry:
  br label %loop
loop:
  %status = load volatile i32, ptr %port
  %is_ready = icmp eq i32 %status, 305419896
  br i1 %is_ready, label %done, label %loop
done:
  ret void
}
;;   ldr.n r3, .LBB0_3
;; .LBB0_1:
;;   ldr r1, [r0]
;;   cmp r1, r3
;;   bne.n .LBB0_1
;;   bx lr
;;   .p2align 2
;; .LBB0_3:
;;   .word 0x12345678

define i32 @pooled() optsize {
  ret i32 305419896
}
;;   ldr.n r0, .LBB1_1
;;   bx lr
;;   .p2align 2
;; .LBB1_1:
;;   .word 0x12345678
