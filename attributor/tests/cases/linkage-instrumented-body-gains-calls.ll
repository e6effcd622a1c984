; LLVM adds the hooks of -finstrument-functions before it infers anything. Facts found earlier would let it drop them.
; lacks: @traced fn writes-nothing
; lacks: @caller fn writes-nothing
define void @traced() "instrument-function-entry"="__cyg_profile_func_enter" {
  ret void
}
define void @caller() {
  call void @traced()
  ret void
}
