; A test whose outcome is the same wherever the object lies captures nothing, and what is never accessed has no alias.
; has: @distance arg0 nocapture
; has: @foregone arg0 nocapture
; has: @ignores arg0 noalias
; lacks: @wrapping arg0 nocapture
; lacks: @two_objects arg0 nocapture
; lacks: @ignores arg1 noalias
target datalayout = "e-p:32:32"
declare void @stop()

define i1 @distance(ptr %p, i32 %n) {
  %end = getelementptr inbounds i8, ptr %p, i32 %n
  %less = icmp ult ptr %p, %end
  ret i1 %less
}

define i1 @wrapping(ptr %p, i32 %n) {
  %end = getelementptr i8, ptr %p, i32 %n
  %less = icmp ult ptr %p, %end
  ret i1 %less
}

define i1 @two_objects(ptr %p, ptr %q, i1 %c) {
  %either = select i1 %c, ptr %p, ptr %q
  %same = icmp eq ptr %p, %either
  ret i1 %same
}

define i1 @foregone(ptr %p) {
  call void @stop()
  store i8 0, ptr %p
  %none = icmp eq ptr %p, null
  ret i1 %none
}

define internal void @ignores(ptr %context, ptr %p) {
  store i8 0, ptr %p
  call void @stop()
  ret void
}

define void @main(ptr %p) {
  call void @ignores(ptr %p, ptr %p)
  ret void
}
