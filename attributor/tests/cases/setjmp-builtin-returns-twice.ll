; The intrinsic behind __builtin_setjmp returns twice without saying so.
; lacks: @f ret range
declare i32 @llvm.eh.sjlj.setjmp(ptr)
declare void @jump(ptr) noreturn
define i32 @f(ptr %buffer) {
  %state = alloca i32
  store i32 0, ptr %state
  %again = call i32 @llvm.eh.sjlj.setjmp(ptr %buffer)
  %first = icmp eq i32 %again, 0
  br i1 %first, label %go, label %back
go:
  store i32 1, ptr %state
  call void @jump(ptr %buffer)
  unreachable
back:
  %v = load i32, ptr %state
  ret i32 %v
}
