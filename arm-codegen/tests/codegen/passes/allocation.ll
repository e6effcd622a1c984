; With registers scarce, a value is spilled around the cold place and keeps its register in the loop.
target triple = "thumbv7em-none-eabihf"

define void @split(ptr %port, i32 %count) {
entry:
  call void asm sideeffect "", "~{r0},~{r1},~{r2},~{r3},~{r4},~{r5},~{r6},~{r7},~{r8},~{r9},~{r10},~{r11},~{r12},~{lr}"()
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
;;   push {r4, r5, r6, r7, r8, r9, r10, r11, lr}
;;   sub sp, #12
;;   stm sp, {r0, r1}
;;   ldrd r1, r0, [sp]
;; .LBB0_1:
;;   str r0, [r1]
;;   subs r0, #1
;;   bne.n .LBB0_1
;;   add sp, #12
;;   pop {r4, r5, r6, r7, r8, r9, r10, r11, pc}
