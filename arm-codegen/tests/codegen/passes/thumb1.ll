; What only Thumb-1 needs: `ssa/{bases,branches,thumb1,flags}.rs` and `frame/thumb1.rs`.
target triple = "thumbv6m-none-eabi"

; The registers of a peripheral share a literal.
define void @peripheral(i32 %x) optsize {
  store volatile i32 %x, ptr inttoptr (i32 u0x40002504 to ptr)
  store volatile i32 %x, ptr inttoptr (i32 u0x4000251c to ptr)
  store volatile i8 1, ptr inttoptr (i32 u0x40002509 to ptr)
  ret void
}
;;   ldr.n r1, .LBB0_1
;;   str r0, [r1]
;;   str r0, [r1, #24]
;;   movs r0, #1
;;   strb r0, [r1, #5]
;;   bx lr
;;   .p2align 2
;; .LBB0_1:
;;   .word 0x40002504

; A truth value comes from the carry or from the sign, without a branch.
define i32 @truths(i32 %a, i32 %b) {
  %is_zero = icmp eq i32 %a, 0
  %one = zext i1 %is_zero to i32
  %is_natural = icmp sgt i32 %b, -1
  %ones = sext i1 %is_natural to i32
  %sum = add i32 %one, %ones
  ret i32 %sum
}
;;   rsbs r2, r0, #0
;;   adcs r2, r2, r0
;;   mvns r0, r1
;;   asrs r0, r0, #31
;;   add r0, r2
;;   bx lr

; Any other selection is a branch. A block that it passes over stays next to it, as it reaches only 256 bytes.
define void @stays_near(ptr %p, i32 %a, i32 %b) {
  %is_high = icmp ugt i32 %a, 200
  br i1 %is_high, label %check, label %join
check:
  %seen = load volatile i32, ptr %p
  %is_same = icmp eq i32 %seen, %b
  br i1 %is_same, label %clear, label %join
clear:
  store volatile i32 0, ptr %p
  br label %join
join:
  %is_low = icmp ult i32 %b, 100
  %least = select i1 %is_low, i32 %b, i32 9
  store volatile i32 %least, ptr %p
  ret void
}
;;   cmp r1, #200
;;   bls.n .LBB2_3
;;   ldr r1, [r0]
;;   cmp r1, r2
;;   bne.n .LBB2_3
;;   movs r1, #0
;;   str r1, [r0]
;; .LBB2_3:
;;   cmp r2, #100
;;   blo.n .LBB2_4
;;   movs r2, #9
;; .LBB2_4:
;;   str r2, [r0]
;;   bx lr

; Masks become shifts, and the constants of a long sum are made without touching its carry.
define i64 @narrowed(i64 %a) {
  %low = and i64 %a, u0x00000fffffffff00
  %sum = add i64 %low, u0x500000300
  ret i64 %sum
}
;;   lsrs r0, r0, #8
;;   lsls r2, r0, #8
;;   lsls r0, r1, #20
;;   lsrs r1, r0, #20
;;   movs r0, #3
;;   lsls r0, r0, #8
;;   movs r3, #5
;;   adds r0, r0, r2
;;   adcs r1, r1, r3
;;   bx lr

; A slot beyond the first kilobyte is reached through a dead register.
define i32 @far_slot(i32 %x) {
  %room = alloca [500 x i32]
  %last = getelementptr i32, ptr %room, i32 499
  store volatile i32 %x, ptr %last
  %back = load volatile i32, ptr %last
  ret i32 %back
}
;;   push {r7, lr}
;;   ldr.n r7, .LBB4_1
;;   add sp, r7
;;   movs r7, #15
;;   lsls r7, r7, #7
;;   add r7, sp
;;   str r0, [r7, #76]
;;   ldr r0, [r7, #76]
;;   movs r7, #125
;;   lsls r7, r7, #4
;;   add sp, r7
;;   pop {r7, pc}
;;   .p2align 2
;; .LBB4_1:
;;   .word 0xfffff830
