; A callee that only compares a pointer returns nothing that is based on it.
; has: @clear_match arg0 nowrite
; lacks: @clear_match arg0 nocapture
; lacks: @clear_itself arg0 nowrite
@first = global i8 0
@second = global i8 0
define ptr @match(ptr %p) {
  %same = icmp eq ptr %p, @first
  %r = select i1 %same, ptr @first, ptr @second
  ret ptr %r
}
define ptr @itself(ptr %p) {
  %same = icmp eq ptr %p, @first
  %r = select i1 %same, ptr @second, ptr %p
  ret ptr %r
}
define void @clear_match(ptr %p) {
  %r = call ptr @match(ptr %p)
  store i8 0, ptr %r
  ret void
}
define void @clear_itself(ptr %p) {
  %r = call ptr @itself(ptr %p)
  store i8 0, ptr %r
  ret void
}
