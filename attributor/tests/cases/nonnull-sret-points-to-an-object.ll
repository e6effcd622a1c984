; `sret` promises room for the result, to whichever copy of the function runs.
; has: @make arg0 nonnull
; lacks: @make_anywhere arg0 nonnull
define linkonce_odr void @make(ptr sret([8 x i32]) %result) {
  ret void
}
define void @make_anywhere(ptr sret([8 x i32]) %result) null_pointer_is_valid {
  ret void
}
