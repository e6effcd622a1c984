; A call that has been removed still names a parameter, which goes before the callee's signature changes.
; only: signatures
; has: @main call void @outer()
; lacks: @outer @inner

define internal void @outer(i32 %x) {
  %unused = call i32 @inner(i32 %x)
  fence seq_cst
  ret void
}

define internal i32 @inner(i32 %y) {
  ret i32 %y
}

define void @main() {
  call void @outer(i32 1)
  ret void
}
