; Division by a constant needs no call.
target triple = "armv7a-none-eabihf"

define i32 @by_ten(i32 %x) {
  %quotient = udiv i32 %x, 10
  ret i32 %quotient
}
;;   ldr r1, .LBB0_1
;;   umull r1, r0, r0, r1
;;   lsr r0, r0, #3
;;   bx lr
;; .LBB0_1:
;;   .word 0xcccccccd

define i32 @signed_by_eight(i32 %x) {
  %quotient = sdiv i32 %x, 8
  ret i32 %quotient
}
;;   asr r1, r0, #31
;;   add r0, r0, r1, lsr #29
;;   asr r0, r0, #3
;;   bx lr
