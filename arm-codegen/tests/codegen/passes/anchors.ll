; Far fields that lie together share a base, and a phi of one field's address becomes an offset.
target triple = "thumbv7m-none-eabi"

define i32 @far(ptr %state) optsize {
  %first = getelementptr i8, ptr %state, i32 5784
  %second = getelementptr i8, ptr %state, i32 5796
  %a = load i32, ptr %first
  %b = load i32, ptr %second
  %sum = add i32 %a, %b
  ret i32 %sum
}
;;   movw r1, #5784
;;   add r0, r1
;;   ldr r1, [r0]
;;   ldr r0, [r0, #12]
;;   add r0, r1
;;   bx lr

define i32 @either_way(ptr %state, i1 %clears) optsize {
entry:
  %early = getelementptr i8, ptr %state, i32 8
  br i1 %clears, label %clear, label %done
clear:
  store i32 0, ptr %state
  %late = getelementptr i8, ptr %state, i32 8
  br label %done
done:
  %field = phi ptr [ %early, %entry ], [ %late, %clear ]
  %value = load i32, ptr %field
  ret i32 %value
}
;;   lsls r1, r1, #31
;;   beq.n .LBB1_2
;;   movs r1, #0
;;   str r1, [r0]
;; .LBB1_2:
;;   ldr r0, [r0, #8]
;;   bx lr
