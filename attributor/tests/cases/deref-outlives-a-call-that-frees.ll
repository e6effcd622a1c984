; A function that may free keeps the attribute only for objects in a frame or a global. `readonly` is not enough, since
; another pointer may free the object, and neither is `nofree` without `nosync`. A result needs a global.
; has: @on_stack arg0 dereferenceable=4
; lacks: @on_heap arg0 dereferenceable=1
; lacks: @hands_over arg0 dereferenceable=1
; has: @global ret dereferenceable=8
; has: @forward ret dereferenceable=4
; lacks: @same ret dereferenceable=1
; lacks: @either ret dereferenceable=1
@pair = global [2 x i32] zeroinitializer
@flag = global i32 0
declare void @release()
define internal void @on_stack(ptr %p) {
  call void @release()
  ret void
}
define internal void @on_heap(ptr %p) {
  call void @release()
  ret void
}
define void @caller(ptr readonly %shared) {
  %local = alloca i32
  %v = load i32, ptr %shared
  call void @on_heap(ptr %shared)
  call void @on_stack(ptr %local)
  call void @on_stack(ptr @pair)
  ret void
}
define void @hands_over(ptr %p) {
  store i32 1, ptr %p
  store atomic i32 1, ptr @flag release, align 4
  ret void
}
define ptr @global() {
  ret ptr @pair
}
define ptr @forward() {
  %p = call ptr @global()
  %q = getelementptr inbounds i8, ptr %p, i64 4
  ret ptr %q
}
define ptr @same(ptr dereferenceable(4) %p) {
  ret ptr %p
}
define ptr @either(i1 noundef %c, ptr dereferenceable(4) %p) {
  %r = select i1 %c, ptr @pair, ptr %p
  ret ptr %r
}
