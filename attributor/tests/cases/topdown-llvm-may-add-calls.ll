; LLVM calls run-time routines by name, local or not, and may move a speculatable call out of its condition.
; lacks: @memset arg2 range
; lacks: @__aeabi_uidiv arg1 range
; lacks: @anywhere arg0 noundef
; has: @ordinary arg0 range=1..2
define internal ptr @memset(ptr %p, i32 %c, i32 %n) {
  ret ptr %p
}
define internal i32 @__aeabi_uidiv(i32 %a, i32 %b) {
  ret i32 %a
}
define internal i32 @anywhere(i32 %x) speculatable {
  ret i32 %x
}
define internal i32 @ordinary(i32 %x) {
  ret i32 %x
}
define void @f(ptr %p) {
  call ptr @memset(ptr %p, i32 0, i32 4)
  call i32 @__aeabi_uidiv(i32 8, i32 2)
  call i32 @anywhere(i32 1)
  call i32 @ordinary(i32 1)
  ret void
}
