; Cheap instructions move up to empty a block, but a division stays behind its test.
target triple = "thumbv7m-none-eabi"

define i32 @hoisted(i32 %x, i32 %y, ptr %from) optsize {
  %is_zero = icmp eq i32 %y, 0
  br i1 %is_zero, label %read, label %compute
compute:
  %sum = add i32 %x, %y
  br label %done
read:
  %word = load volatile i32, ptr %from
  br label %done
done:
  %result = phi i32 [ %sum, %compute ], [ %word, %read ]
  store volatile i32 %result, ptr %from
  ret i32 %result
}
;;   add r0, r1
;;   cbnz r1, .LBB0_3
;;   ldr r0, [r2]
;; .LBB0_3:
;;   str r0, [r2]
;;   bx lr

define i32 @guarded(i32 %x, i32 %y, ptr %from) optsize {
  %is_zero = icmp eq i32 %y, 0
  br i1 %is_zero, label %read, label %compute
compute:
  %quotient = udiv i32 %x, %y
  br label %done
read:
  %word = load volatile i32, ptr %from
  br label %done
done:
  %result = phi i32 [ %quotient, %compute ], [ %word, %read ]
  store volatile i32 %result, ptr %from
  ret i32 %result
}
;;   cmp r1, #0
;;   ite eq
;;   ldreq r0, [r2]
;;   udivne r0, r0, r1
;;   str r0, [r2]
;;   bx lr
