; A `returned` argument needs no saved register, whichever one it travels in.
target triple = "armv7a-none-eabihf"

declare i64 @same_pair(i64 returned)
declare double @same_double(double returned)
declare i32 @same_second(i32, i32 returned)
declare i8 @same_byte(i8 returned)

define i64 @pair(i64 %x) {
  call i64 @same_pair(i64 %x)
  ret i64 %x
}
;;   push {r3, lr}
;;   bl same_pair
;;   pop {r3, pc}

define double @double(double %x) {
  call double @same_double(double %x)
  ret double %x
}
;;   push {r3, lr}
;;   bl same_double
;;   pop {r3, pc}

define i32 @second(i32 %x, i32 %y) {
  call i32 @same_second(i32 %x, i32 %y)
  %next = add i32 %y, 1
  ret i32 %next
}
;;   push {r3, lr}
;;   bl same_second
;;   add r0, #1
;;   pop {r3, pc}

; The callee may change the bits above the byte.
define i32 @narrow(i32 %x) {
  %byte = trunc i32 %x to i8
  call i8 @same_byte(i8 %byte)
  ret i32 %x
}
;;   push {r4, lr}
;;   mov r4, r0
;;   bl same_byte
;;   mov r0, r4
;;   pop {r4, pc}
