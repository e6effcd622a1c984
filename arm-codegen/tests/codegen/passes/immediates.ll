; An immediate takes the form that can be encoded, or else a register.
target triple = "armv7a-none-eabihf"

define i32 @negated(i32 %x) {
  %result = add i32 %x, -1000
  ret i32 %result
}
;;   sub r0, #1000
;;   bx lr

define i32 @inverted(i32 %x) {
  %result = and i32 %x, -256
  ret i32 %result
}
;;   bic r0, r0, #255
;;   bx lr

define i32 @in_a_register(i32 %x) {
  %result = xor i32 %x, 4660
  ret i32 %result
}
;;   movw r1, #4660
;;   eor r0, r0, r1
;;   bx lr

define i16 @far_offset(ptr %base) {
  %at = getelementptr i8, ptr %base, i32 1030
  %value = load i16, ptr %at
  ret i16 %value
}
;;   add r0, #1024
;;   ldrh r0, [r0, #6]
;;   bx lr
