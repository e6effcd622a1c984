; A value that changes on each trip, in a loop or through recursion, is not confined to its first values.
; lacks: @count ret range
; lacks: @climb arg0 range
; has: @toggle ret range=0..2
declare i1 @more()
define i32 @count() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %go = call i1 @more()
  br i1 %go, label %loop, label %out
out:
  ret i32 %i
}

define i32 @toggle() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %go = call i1 @more()
  %next = select i1 %go, i32 %i, i32 1
  br i1 %go, label %loop, label %out
out:
  ret i32 %i
}

define internal void @climb(i32 %n) {
  %m = add i32 %n, 1
  call void @climb(i32 %m)
  ret void
}

define void @start() {
  call void @climb(i32 0)
  ret void
}
