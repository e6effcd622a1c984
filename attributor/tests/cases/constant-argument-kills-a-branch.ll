; A flag that every caller clears makes the throwing arm dead. An exported twin must keep it.
; has: @local fn nounwind
; has: @caller fn nounwind
; lacks: @exported fn nounwind
declare void @risky()
define internal void @local(i32 %mode) {
  switch i32 %mode, label %bad [ i32 0, label %good
                                 i32 1, label %good ]
bad:
  call void @risky()
  ret void
good:
  ret void
}

define void @exported(i1 %loud) {
  br i1 %loud, label %bad, label %good
bad:
  call void @risky()
  ret void
good:
  ret void
}

define void @caller() {
  call void @local(i32 0)
  call void @local(i32 1)
  ret void
}

define void @other_caller() {
  call void @exported(i1 false)
  ret void
}
