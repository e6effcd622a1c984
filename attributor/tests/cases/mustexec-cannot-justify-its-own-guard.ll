; Assuming the pointer non-null would kill the early return and so make the access certain. Endless recursion proves nothing either.
; lacks: @guarded arg0 nonnull
; lacks: @never_gets_there arg0 nonnull
; has: @after_counted_loop arg0 nonnull
define i32 @guarded(ptr %p) {
  %z = icmp eq ptr %p, null
  br i1 %z, label %out, label %use
use:
  %v = load i32, ptr %p
  %r = call i32 @guarded(ptr %p)
  ret i32 %r
out:
  ret i32 0
}

define void @never_gets_there(ptr %p) {
  call void @never_gets_there(ptr %p)
  store i8 0, ptr %p
  ret void
}

define void @after_counted_loop(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %next = add i8 %i, 1
  %end = icmp eq i8 %next, 9
  br i1 %end, label %out, label %loop
out:
  store i8 0, ptr %p
  ret void
}
