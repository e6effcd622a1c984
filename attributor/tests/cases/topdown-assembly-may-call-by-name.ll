; Assembly can call a local function, or write a local variable, without the IR showing it.
; lacks: @handler arg0 range
; lacks: @read ret range
; has: @unnamed arg0 range=1..2
module asm "bl handler; str r0, ticks"
@ticks = internal global i32 0
define internal void @handler(i32 %x) {
  ret void
}
define internal void @unnamed(i32 %x) {
  ret void
}
define i32 @read() {
  call void @handler(i32 1)
  call void @unnamed(i32 1)
  %v = load i32, ptr @ticks
  ret i32 %v
}
