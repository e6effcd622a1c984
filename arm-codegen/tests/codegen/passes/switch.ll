; A dense switch is a table of bytes, and a test for zero is one instruction.
target triple = "thumbv7em-none-eabihf"

define void @dense(i32 %key, ptr %out) optsize {
  switch i32 %key, label %done [i32 0, label %a i32 1, label %b i32 2, label %c i32 3, label %a i32 4, label %c i32 5, label %b]
a:
  store volatile i8 1, ptr %out
  ret void
b:
  store volatile i16 2, ptr %out
  ret void
c:
  store volatile i32 3, ptr %out
  ret void
done:
  ret void
}
;;   cmp r0, #5
;;   bhi.n .LBB0_6
;;   tbb [pc, r0]
;;   .byte (.LBB0_1-.Ltable0_0)/2
;;   .byte (.LBB0_2-.Ltable0_0)/2
;;   .byte (.LBB0_3-.Ltable0_0)/2
;;   .byte (.LBB0_1-.Ltable0_0)/2
;;   .byte (.LBB0_3-.Ltable0_0)/2
;;   .byte (.LBB0_2-.Ltable0_0)/2
;;   .p2align 1
;; .LBB0_1:
;;   movs r0, #1
;;   strb r0, [r1]
;;   bx lr
;; .LBB0_2:
;;   movs r0, #2
;;   strh r0, [r1]
;;   bx lr
;; .LBB0_3:
;;   movs r0, #3
;;   str r0, [r1]
;; .LBB0_6:
;;   bx lr

define void @if_not_null(ptr %counter) optsize {
  %is_null = icmp eq ptr %counter, null
  br i1 %is_null, label %done, label %count
count:
  %old = load i32, ptr %counter
  %new = add i32 %old, 1
  store i32 %new, ptr %counter
  br label %done
done:
  ret void
}
;;   cbz r0, .LBB1_2
;;   ldr r1, [r0]
;;   adds r1, #1
;;   str r1, [r0]
;; .LBB1_2:
;;   bx lr
