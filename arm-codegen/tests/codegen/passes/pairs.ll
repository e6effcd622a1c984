; Accesses to neighbouring words merge, unless they are volatile.
target triple = "armv7a-none-eabihf"

define i64 @pair(i64 %unused, ptr %base) {
  %at = getelementptr i8, ptr %base, i32 16
  %value = load i64, ptr %at, align 8
  ret i64 %value
}
;;   ldrd r0, r1, [r2, #16]
;;   bx lr

define void @three(ptr %base, i32 %a, i32 %b, i32 %c) {
  %second = getelementptr i8, ptr %base, i32 4
  %third = getelementptr i8, ptr %base, i32 8
  store i32 %a, ptr %base
  store i32 %b, ptr %second
  store i32 %c, ptr %third
  ret void
}
;;   stm r0, {r1, r2, r3}
;;   bx lr

define void @volatile(ptr %base, i32 %a, i32 %b) {
  %second = getelementptr i8, ptr %base, i32 4
  store volatile i32 %a, ptr %base
  store volatile i32 %b, ptr %second
  ret void
}
;;   str r1, [r0]
;;   str r2, [r0, #4]
;;   bx lr
