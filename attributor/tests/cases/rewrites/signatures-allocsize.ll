; `allocsize` names an argument by its position, and may stand on the call alone.
; only: signatures
; has: @grab (i32 %tag, i32 %size)

@pool = global [256 x i8] zeroinitializer

define internal ptr @grab(i32 %tag, i32 %size) {
  %p = getelementptr i8, ptr @pool, i32 %size
  ret ptr %p
}

define ptr @main(i32 %size) {
  %p = call ptr @grab(i32 1, i32 %size) allocsize(1)
  ret ptr %p
}
