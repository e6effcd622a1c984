; An address that grows with the counter becomes a pointer that its access steps, and the counter counts down.
target triple = "thumbv7m-none-eabi"

define i32 @column(ptr %matrix, i32 %rows) {
entry:
  br label %loop
loop:
  %row = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %more, %loop ]
  %place = getelementptr [20 x i32], ptr %matrix, i32 %row, i32 3
  %value = load i32, ptr %place
  %more = add i32 %sum, %value
  %next = add i32 %row, 1
  %is_done = icmp eq i32 %next, %rows
  br i1 %is_done, label %done, label %loop
done:
  ret i32 %more
}
;;   adds r0, #12
;;   movs r3, #0
;; .LBB0_1:
;;   ldr r2, [r0], #80
;;   add r3, r2
;;   subs r1, #1
;;   bne.n .LBB0_1
;;   mov r0, r3
;;   bx lr

; This counter is needed anyway, and its access can scale it.
define i32 @find(ptr %words, i32 %wanted) {
entry:
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  %place = getelementptr i32, ptr %words, i32 %index
  %value = load i32, ptr %place
  %next = add i32 %index, 1
  %is_found = icmp eq i32 %value, %wanted
  br i1 %is_found, label %done, label %loop
done:
  ret i32 %next
}
;;   mov r3, r1
;;   movs r1, #0
;; .LBB1_1:
;;   ldr r2, [r0, r1, lsl #2]
;;   adds r1, #1
;;   cmp r2, r3
;;   bne.n .LBB1_1
;;   mov r0, r1
;;   bx lr
