; A comparison is not repeated, and a register that is known to hold a number is not set to it.
target triple = "thumbv7em-none-eabihf"

declare void @below()
declare void @above()

define void @three_ways(i32 %a, i32 %b) optsize {
  %is_same = icmp eq i32 %a, %b
  br i1 %is_same, label %same, label %differs
same:
  ret void
differs:
  %is_below = icmp slt i32 %a, %b
  br i1 %is_below, label %low, label %high
low:
  tail call void @below()
  ret void
high:
  tail call void @above()
  ret void
}
;;   cmp r0, r1
;;   bne.n .LBB2_2
;;   bx lr
;; .LBB2_2:
;;   bge.n .LBB2_4
;;   b.w below
;; .LBB2_4:
;;   b.w above

define i32 @null_gives_zero(ptr %pointer) optsize {
  %is_null = icmp eq ptr %pointer, null
  br i1 %is_null, label %zero, label %read
zero:
  ret i32 0
read:
  %value = load i32, ptr %pointer
  ret i32 %value
}
;;   cbz r0, .LBB3_3
;;   ldr r0, [r0]
;; .LBB3_3:
;;   bx lr
