; A pointer that is either null or accessed is aligned, in the function and after such a test in its caller.
; has: @optional arg0 align=4
; has: @list arg0 align=4
; has: @after arg0 align=4
; has: @device arg0 align=4
; lacks: @optional arg0 nonnull
; lacks: @sometimes arg0 align=4
; lacks: @device arg0 nonnull
; lacks: @second_trip arg0 nonnull
; lacks: @unchecked arg0 align=4
target datalayout = "e-p:32:32"
declare void @stop()

define void @optional(ptr %p) {
  %none = icmp eq ptr %p, null
  br i1 %none, label %done, label %use
use:
  store i32 0, ptr %p, align 4
  br label %done
done:
  ret void
}

define void @sometimes(ptr %p, i1 %none) {
  br i1 %none, label %done, label %use
use:
  store i32 0, ptr %p, align 4
  br label %done
done:
  ret void
}

define void @list(ptr %first) {
entry:
  br label %test
test:
  %node = phi ptr [ %first, %entry ], [ %next, %step ]
  %end = icmp eq ptr %node, null
  br i1 %end, label %done, label %step
step:
  %next = load ptr, ptr %node, align 4
  br label %test
done:
  ret void
}

; The store is on the trip that leaves, and by then the phi is another pointer.
define void @second_trip(ptr %first, ptr %other) {
entry:
  br label %test
test:
  %node = phi ptr [ %first, %entry ], [ %other, %test ]
  %count = phi i8 [ 0, %entry ], [ %more, %test ]
  %more = add i8 %count, 1
  %again = icmp ne i8 %more, 2
  br i1 %again, label %test, label %done
done:
  store i8 0, ptr %node
  ret void
}

define void @device(ptr %p) {
  load volatile i32, ptr %p, align 4
  ret void
}

define internal void @after(ptr %p) {
  ret void
}

define internal void @unchecked(ptr %p) {
  ret void
}

define void @caller(ptr %from, i1 %c) {
  %p = load ptr, ptr %from
  %q = load ptr, ptr %from
  %none = icmp eq ptr %p, null
  br i1 %none, label %call, label %use
use:
  call void @stop()
  store i32 0, ptr %p, align 4
  store i32 0, ptr %q, align 4
  store i32 1, ptr %q, align 4
  br label %call
call:
  call void @after(ptr %p)
  call void @unchecked(ptr %q)
  ret void
}
