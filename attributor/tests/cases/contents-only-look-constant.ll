; Each of these variables may be changed in a way that no plain store of its own type shows.
; has: @shown ret range=1..2
; lacks: @public ret range
; lacks: @sectioned ret range
; lacks: @preset ret range
; lacks: @assembly ret range
; lacks: @volatile ret range
; lacks: @atomic ret range
; lacks: @listed ret range
; lacks: @pointed ret range
; lacks: @lent ret range
; lacks: @integer ret range
; lacks: @partial ret range
; lacks: @overlapped ret range
; lacks: @weakly ret range
target datalayout = "e-p:32:32"
module asm "str r0, assembly.v"
declare void @poke(ptr captures(none))
declare void @peek(ptr captures(none) readonly)
@public.v = global i32 1
@sectioned.v = internal global i32 1, section ".noinit"
@preset.v = internal externally_initialized global i32 1
@assembly.v = internal global i32 1
@volatile.v = internal global i32 1
@atomic.v = internal global i32 1
@listed.v = internal global i32 1
@pointed.v = internal global i32 1
@lent.v = internal global i32 1
@integer.v = internal global i32 1
@partial.v = internal global i32 1
@weakly.v = internal global i32 1
@shown.v = internal global i32 1
@overlapped.v = internal global [2 x i32] [i32 1, i32 1]
@llvm.used = appending global [1 x ptr] [ptr @listed.v], section "llvm.metadata"
@holder = global ptr getelementptr (i8, ptr @pointed.v, i32 2)

define weak void @replaceable(ptr %p) {
  ret void
}

define i32 @change(i32 %any) {
  load volatile i32, ptr @volatile.v
  atomicrmw add ptr @atomic.v, i32 1 monotonic
  call void @poke(ptr @lent.v)
  call void @peek(ptr @shown.v)
  call void @replaceable(ptr @weakly.v)
  store i8 0, ptr getelementptr (i8, ptr @partial.v, i32 3)
  %unaligned = getelementptr inbounds i8, ptr @overlapped.v, i32 %any
  store i32 1, ptr %unaligned, align 1
  ret i32 ptrtoint (ptr @integer.v to i32)
}

define i32 @public() {
  %v = load i32, ptr @public.v
  ret i32 %v
}

define i32 @sectioned() {
  %v = load i32, ptr @sectioned.v
  ret i32 %v
}

define i32 @preset() {
  %v = load i32, ptr @preset.v
  ret i32 %v
}

define i32 @assembly() {
  %v = load i32, ptr @assembly.v
  ret i32 %v
}

define i32 @volatile() {
  %v = load i32, ptr @volatile.v
  ret i32 %v
}

define i32 @atomic() {
  %v = load i32, ptr @atomic.v
  ret i32 %v
}

define i32 @listed() {
  %v = load i32, ptr @listed.v
  ret i32 %v
}

define i32 @pointed() {
  %v = load i32, ptr @pointed.v
  ret i32 %v
}

define i32 @lent() {
  %v = load i32, ptr @lent.v
  ret i32 %v
}

define i32 @integer() {
  %v = load i32, ptr @integer.v
  ret i32 %v
}

define i32 @partial() {
  %v = load i32, ptr @partial.v
  ret i32 %v
}

define i32 @overlapped() {
  %v = load i32, ptr @overlapped.v
  ret i32 %v
}

define i32 @weakly() {
  %v = load i32, ptr @weakly.v
  ret i32 %v
}

define i32 @shown() {
  %v = load i32, ptr @shown.v
  ret i32 %v
}
