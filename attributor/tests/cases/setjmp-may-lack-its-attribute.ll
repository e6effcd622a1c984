; Under -ffreestanding, setjmp is not marked. After its second return the object has escaped, so the call may see it twice.
; lacks: @use arg0 noalias
@kept = global ptr null
declare i32 @setjmp(ptr)
declare void @longjmp(ptr, i32)
define internal void @use(ptr %p) {
  store i32 0, ptr %p
  ret void
}
define void @f(ptr %buffer) {
  %local = alloca i32
  call i32 @setjmp(ptr %buffer)
  call void @use(ptr %local)
  store ptr %local, ptr @kept
  call void @longjmp(ptr %buffer, i32 1)
  ret void
}
