; Neighbouring bytes are loaded together, unless memory may change in between.
target triple = "thumbv7em-none-eabihf"

define i32 @big_endian(ptr %first) {
  %second = getelementptr i8, ptr %first, i32 1
  %a = load i8, ptr %first
  %b = load i8, ptr %second
  %high = zext i8 %a to i32
  %low = zext i8 %b to i32
  %shifted = shl i32 %high, 8
  %value = or i32 %shifted, %low
  ret i32 %value
}
;;   ldrh r0, [r0]
;;   rev16 r0, r0
;;   bx lr

define i32 @across_a_store(ptr %first, ptr %anywhere) {
  %second = getelementptr i8, ptr %first, i32 1
  %a = load i8, ptr %first
  store i8 0, ptr %anywhere
  %b = load i8, ptr %second
  %high = zext i8 %a to i32
  %low = zext i8 %b to i32
  %shifted = shl i32 %high, 8
  %value = or i32 %shifted, %low
  ret i32 %value
}
;;   ldrb r2, [r0]
;;   movs r3, #0
;;   strb r3, [r1]
;;   ldrb r0, [r0, #1]
;;   orr r0, r0, r2, lsl #8
;;   bx lr
