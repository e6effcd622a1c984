; No `ldrd` loads its own base first.
target triple = "thumbv7m-none-eabi"

define void @base_first(ptr %base) {
  %low_at = getelementptr i8, ptr %base, i32 8
  %high_at = getelementptr i8, ptr %base, i32 12
  %high = load i32, ptr %high_at
  %low = load i32, ptr %low_at
  tail call void @use(i32 %low, i32 %high)
  ret void
}
;;   ldr r1, [r0, #12]
;;   ldr r0, [r0, #8]
;;   b.w use

declare void @use(i32, i32)
