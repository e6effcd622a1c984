; An escaped pointer may be freed by any later call, that of the next trip included. Stack memory cannot be freed at all.
; has: @drain_then_save arg0 nofree
; lacks: @in_a_loop arg0 nofree
; has: @gets_stack arg0 nofree
; lacks: @gets_anything arg0 nofree
@saved = global ptr null
declare i1 @drain()
define void @drain_then_save(ptr %p) {
  call i1 @drain()
  store ptr %p, ptr @saved
  ret void
}

define void @in_a_loop(ptr %p) {
entry:
  br label %loop
loop:
  %more = call i1 @drain()
  store ptr %p, ptr @saved
  br i1 %more, label %loop, label %out
out:
  ret void
}

define internal void @gets_stack(ptr %p) {
  store ptr %p, ptr @saved
  call i1 @drain()
  ret void
}

define internal void @gets_anything(ptr %p) {
  store ptr %p, ptr @saved
  call i1 @drain()
  ret void
}

define void @feed(ptr %p) {
  %x = alloca i32
  call void @gets_stack(ptr %x)
  call void @gets_anything(ptr %x)
  call void @gets_anything(ptr %p)
  ret void
}
