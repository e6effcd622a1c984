; `strdup` calls this module's `malloc`, and `floor` may raise a floating-point exception that the caller can see.
; lacks: @copy fn norecurse
; lacks: @round_down fn writes-nothing

declare ptr @strdup(ptr)
declare double @floor(double)

define ptr @malloc(i32 %size) {
  %block = call ptr @copy(ptr null)
  ret ptr %block
}

define ptr @copy(ptr %text) {
  %copy = call ptr @strdup(ptr %text)
  ret ptr %copy
}

define double @round_down(double %x) strictfp {
  %y = call double @floor(double %x) strictfp
  ret double %y
}
