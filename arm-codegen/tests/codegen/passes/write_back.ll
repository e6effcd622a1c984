; A step sinks below the last use of the old pointer, shares its register, and joins the access.
target triple = "armv7a-none-eabihf"

define void @clear(ptr %start, ptr %end) {
entry:
  br label %loop
loop:
  %at = phi ptr [ %start, %entry ], [ %next, %loop ]
  %next = getelementptr i8, ptr %at, i32 4
  store volatile i32 0, ptr %at
  %is_done = icmp eq ptr %next, %end
  br i1 %is_done, label %done, label %loop
done:
  ret void
}
;;   mov r12, #0
;; .LBB0_1:
;;   str r12, [r0], #4
;;   cmp r0, r1
;;   bne .LBB0_1
;;   bx lr
