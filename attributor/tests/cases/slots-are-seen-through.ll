; Unoptimised code keeps each variable in a stack slot, which hides nothing unless its address escapes.
; has: @plain arg0 returned
; has: @plain arg1 nocapture
; has: @plain arg1 dereferenceable=4
; has: @plain fn writes-nothing
; lacks: @exposed arg0 returned
; lacks: @overwritten arg0 returned
declare void @change(ptr)
define i32 @plain(i32 %x, ptr %p) {
  %x.slot = alloca i32
  %p.slot = alloca ptr
  store i32 %x, ptr %x.slot
  store ptr %p, ptr %p.slot
  %q = load ptr, ptr %p.slot
  %v = load i32, ptr %q
  %r = load i32, ptr %x.slot
  ret i32 %r
}

define i32 @exposed(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  call void @change(ptr %slot)
  %r = load i32, ptr %slot
  ret i32 %r
}

define i32 @overwritten(i32 %x, i1 %c) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  br i1 %c, label %write, label %out
write:
  store i32 0, ptr %slot
  br label %out
out:
  %r = load i32, ptr %slot
  ret i32 %r
}
