; The thunk names no pointer, but hands on those in its variadic tail.
; lacks: @thunk fn writes-nothing

declare void @fill(i32, ...) memory(argmem: write)

define void @thunk(i32 %count, ...) {
  musttail call void (i32, ...) @fill(i32 %count, ...)
  ret void
}
