; What callers pass from constant memory is not written behind the function's back, and nothing aliases it.
; has: @trace arg0 nowrite
; has: @trace arg0 noalias
; has: @borrowed arg0 nowrite
; lacks: @mixed arg0 nowrite
; lacks: @mixed arg0 noalias
; lacks: @borrowed arg0 noalias
; lacks: @flash arg0 nowrite
; lacks: @flash arg0 noalias
target datalayout = "e-p:32:32"
declare void @print(ptr, ...)
@text = private constant [2 x i8] c"a\00"
@buffer = global [2 x i8] zeroinitializer
@last = global ptr null

define internal void @trace(ptr %p) {
  store ptr %p, ptr @last
  call void (ptr, ...) @print(ptr null)
  ret void
}

define internal void @mixed(ptr %p) {
  store ptr %p, ptr @last
  call void (ptr, ...) @print(ptr null)
  ret void
}

define internal void @borrowed(ptr %p) {
  store ptr %p, ptr @last
  call void (ptr, ...) @print(ptr null)
  ret void
}

define internal void @flash(ptr %p) {
  store i8 0, ptr %p
  ret void
}

define void @main(ptr readonly %shared, ptr noalias readonly %frozen) {
  call void @trace(ptr @text)
  call void @trace(ptr %frozen)
  call void @mixed(ptr @text)
  call void @mixed(ptr @buffer)
  call void @borrowed(ptr %shared)
  call void @flash(ptr @text)
  ret void
}
