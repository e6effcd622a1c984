; A loop that reads ever further into one object cannot go on for ever. One whose pointer may wrap can.
; has: @within fn willreturn
; lacks: @wrapping fn willreturn
target datalayout = "e-p:32:32"
define void @within(ptr %text) {
entry:
  br label %loop
loop:
  %p = phi ptr [ %text, %entry ], [ %next, %loop ]
  %next = getelementptr inbounds i8, ptr %p, i32 1
  %byte = load i8, ptr %p
  %more = icmp ne i8 %byte, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @wrapping(ptr %text) {
entry:
  br label %loop
loop:
  %p = phi ptr [ %text, %entry ], [ %next, %loop ]
  %next = getelementptr i8, ptr %p, i32 1
  %byte = load i8, ptr %p
  %more = icmp ne i8 %byte, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}
