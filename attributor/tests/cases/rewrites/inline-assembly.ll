; Assembly stays out of a caller whose frame or length may not suit it.
; only: inline
; has: @main call void @takes_r7()
; has: @main call void @loads_a_literal()
; has: @main call void @realigns()
; lacks: * @waits

target datalayout = "e-p:32:32"
declare void @use(ptr)

define internal void @takes_r7() {
  call void asm sideeffect "svc 0", "{r7}"(i32 1)
  ret void
}

define internal void @loads_a_literal() {
  call void asm sideeffect "ldr r0, =305419896", "~{r0}"()
  ret void
}

define internal void @realigns() {
  %buffer = alloca i32, align 16
  call void @use(ptr %buffer)
  ret void
}

define internal void @waits() {
  call void asm sideeffect "wfi", ""()
  ret void
}

define void @main() {
  call void @takes_r7()
  call void @loads_a_literal()
  call void @realigns()
  call void @waits()
  ret void
}
