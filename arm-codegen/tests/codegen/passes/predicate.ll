; The short sides of a branch become conditional instructions.
target triple = "armv7a-none-eabihf"

define void @diamond(i32 %x, ptr %low, ptr %high) {
  %is_low = icmp slt i32 %x, 10
  br i1 %is_low, label %then, label %else
then:
  store i32 %x, ptr %low
  br label %done
else:
  store volatile i8 1, ptr %high
  br label %done
done:
  store volatile i32 %x, ptr %high
  ret void
}
;;   cmp r0, #10
;;   strlt r0, [r1]
;;   movge r1, #1
;;   strbge r1, [r2]
;;   str r0, [r2]
;;   bx lr
