; A loop goes only if it is known to end.
; lacks: @idle phi
; has: @may_spin phi
; has: @search ret i32 2
; lacks: @search phi
; lacks: @once phi
; has: @once call void @use(i32 0)
; has: @steady call void @use(i32 0)
; has: @steady phi

target datalayout = "e-p:32:32"
@sizes = constant [4 x i8] c"\01\04\09\10"
declare void @use(i32)

define void @idle(i32 %n) mustprogress {
entry:
  br label %again
again:
  %i = phi i32 [ 0, %entry ], [ %next, %again ]
  %next = add i32 %i, 2
  %is_done = icmp eq i32 %next, %n
  br i1 %is_done, label %done, label %again
done:
  ret void
}

define void @may_spin(i32 %n) {
entry:
  br label %again
again:
  %i = phi i32 [ 0, %entry ], [ %next, %again ]
  %next = add i32 %i, 2
  %is_done = icmp eq i32 %next, %n
  br i1 %is_done, label %done, label %again
done:
  ret void
}

define i32 @search() {
entry:
  br label %again
again:
  %i = phi i32 [ 0, %entry ], [ %next, %again ]
  %p = getelementptr i8, ptr @sizes, i32 %i
  %size = load i8, ptr %p
  %next = add i32 %i, 1
  %fits = icmp ugt i8 %size, 5
  br i1 %fits, label %done, label %again
done:
  ret i32 %i
}

define void @once() {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %work ]
  %is_done = icmp eq i32 %i, 1
  br i1 %is_done, label %done, label %work
work:
  call void @use(i32 %i)
  %next = add i32 %i, 1
  br label %test
done:
  ret void
}

define void @steady(ptr %go) {
entry:
  br label %again
again:
  %carry = phi i32 [ 0, %entry ], [ %next, %again ]
  %n = phi i32 [ 0, %entry ], [ %more, %again ]
  call void @use(i32 %carry)
  call void @use(i32 %n)
  %next = mul i32 %carry, 3
  %more = add i32 %n, 1
  %c = load volatile i1, ptr %go
  br i1 %c, label %again, label %done
done:
  ret void
}
