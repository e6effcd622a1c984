; Nothing may be learnt from the body of a `noipa` function, or taught to it.
; lacks: @hidden fn nounwind
; lacks: @hidden arg0 range
; lacks: @caller fn nounwind
define internal void @hidden(i32 %x) noipa {
  ret void
}
define void @caller() {
  call void @hidden(i32 1)
  ret void
}
