; One target is called directly. A few are chosen among, unless size matters.
; only: direct-calls
; has: @one call i32 @first(
; has: @few icmp eq ptr %f, @first
; has: @few call i32 @second(
; has: @small call i32 %f(
; has: @unknown call i32 %f(

target datalayout = "e-p:32:32"
@hook = internal constant ptr @first
declare i32 @first(i32)
declare i32 @second(i32)

define i32 @one() {
  %f = load ptr, ptr @hook
  %r = call i32 %f(i32 1)
  ret i32 %r
}

define i32 @few(i1 %c) {
  %f = select i1 %c, ptr @first, ptr @second
  %r = call i32 %f(i32 1)
  ret i32 %r
}

define i32 @small(i1 %c) optsize {
  %f = select i1 %c, ptr @first, ptr @second
  %r = call i32 %f(i32 1)
  ret i32 %r
}

define i32 @unknown(ptr %f) {
  %r = call i32 %f(i32 1)
  ret i32 %r
}
