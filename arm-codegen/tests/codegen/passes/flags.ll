; An earlier instruction, or a short shift, takes the place of a comparison.
target triple = "thumbv7em-none-eabihf"

define void @count_down(i32 %count, ptr %port) {
entry:
  br label %loop
loop:
  %left = phi i32 [ %count, %entry ], [ %next, %loop ]
  store volatile i32 %left, ptr %port
  %next = sub i32 %left, 1
  %is_done = icmp eq i32 %next, 0
  br i1 %is_done, label %done, label %loop
done:
  ret void
}
;; .LBB0_1:
;;   str r0, [r1]
;;   subs r0, #1
;;   bne.n .LBB0_1
;;   bx lr

define void @wait_for_bit(ptr %port) {
entry:
  br label %loop
loop:
  %status = load volatile i32, ptr %port
  %bit = and i32 %status, 4096
  %is_clear = icmp eq i32 %bit, 0
  br i1 %is_clear, label %loop, label %done
done:
  ret void
}
;; .LBB1_1:
;;   ldr r1, [r0]
;;   lsls r1, r1, #19
;;   bpl.n .LBB1_1
;;   bx lr
