; Instructions that fold into their users.
target triple = "thumbv7em-none-eabihf"

define i32 @scaled_index(ptr %table, i32 %index) {
  %at = getelementptr i32, ptr %table, i32 %index
  %value = load i32, ptr %at
  ret i32 %value
}
;;   ldr r0, [r0, r1, lsl #2]
;;   bx lr

define i32 @shifted_operand(i32 %a, i32 %b) {
  %shifted = lshr i32 %b, 7
  %result = xor i32 %a, %shifted
  ret i32 %result
}
;;   eor r0, r0, r1, lsr #7
;;   bx lr

define i32 @multiply_accumulate(i32 %a, i32 %b, i32 %sum) {
  %product = mul i32 %a, %b
  %result = add i32 %product, %sum
  ret i32 %result
}
;;   mla r0, r0, r1, r2
;;   bx lr

define i64 @long_accumulate(i64 %sum, i32 %a, i32 %b) {
  %wide_a = sext i32 %a to i64
  %wide_b = sext i32 %b to i64
  %product = mul i64 %wide_a, %wide_b
  %result = add i64 %product, %sum
  ret i64 %result
}
;;   smlal r0, r1, r2, r3
;;   bx lr

define i32 @halfwords(i32 %sum, i32 %word, ptr %at) {
  %top = ashr i32 %word, 16
  %short = load i16, ptr %at
  %factor = sext i16 %short to i32
  %product = mul i32 %top, %factor
  %result = add i32 %product, %sum
  ret i32 %result
}
;;   ldrsh r2, [r2]
;;   smlatb r0, r1, r2, r0
;;   bx lr

define float @neighbours(ptr %table, i32 %index) {
  %next = add i32 %index, 1
  %first = getelementptr float, ptr %table, i32 %index
  %second = getelementptr float, ptr %table, i32 %next
  %a = load float, ptr %first
  %b = load float, ptr %second
  %sum = fadd float %a, %b
  ret float %sum
}
;;   add r0, r0, r1, lsl #2
;;   vldr s1, [r0]
;;   vldr s0, [r0, #4]
;;   vadd.f32 s0, s1, s0
;;   bx lr

define i32 @not_negative(i32 %x) {
  %result = call i32 @llvm.smax.i32(i32 %x, i32 0)
  ret i32 %result
}
;;   bic r0, r0, r0, asr #31
;;   bx lr

declare i32 @llvm.smax.i32(i32, i32)

define i32 @extract_field(i32 %word) {
  %shifted = lshr i32 %word, 5
  %field = and i32 %shifted, 63
  ret i32 %field
}
;;   ubfx r0, r0, #5, #6
;;   bx lr

define i32 @insert_field(i32 %word, i32 %field) {
  %hole = and i32 %word, -2017
  %narrow = and i32 %field, 63
  %placed = shl i32 %narrow, 5
  %result = or i32 %hole, %placed
  ret i32 %result
}
;;   bfi r0, r1, #5, #6
;;   bx lr

define i32 @clear_bits(i32 %word, i32 %mask) {
  %inverse = xor i32 %mask, -1
  %result = and i32 %word, %inverse
  ret i32 %result
}
;;   bics r0, r0, r1
;;   bx lr
