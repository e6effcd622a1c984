; A loop that reads ever further into one object cannot go on for ever. One whose pointer may wrap can.
; has: @within fn willreturn
; has: @uneven fn willreturn
; lacks: @wrapping fn willreturn
; lacks: @steps_back fn willreturn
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

define void @uneven(ptr %text) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %join ]
  %p = getelementptr i8, ptr %text, i32 %i
  %byte = load i8, ptr %p
  switch i8 %byte, label %join [ i8 0, label %done  i8 92, label %escape ]
escape:
  %skipped = add nsw i32 %i, 2
  br label %join
join:
  %last = phi i32 [ %i, %loop ], [ %skipped, %escape ]
  %next = add nsw i32 %last, 1
  br label %loop
done:
  ret void
}

define void @steps_back(ptr %text) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %join ]
  %p = getelementptr i8, ptr %text, i32 %i
  %byte = load i8, ptr %p
  switch i8 %byte, label %join [ i8 0, label %done  i8 92, label %escape ]
escape:
  %skipped = add nsw i32 %i, -1
  br label %join
join:
  %last = phi i32 [ %i, %loop ], [ %skipped, %escape ]
  %next = add nsw i32 %last, 1
  br label %loop
done:
  ret void
}
