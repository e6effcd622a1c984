; What the facts decide takes the place of its uses, and what can then not run goes.
; only: constants,returned,dead-code,invokes,dead-globals,unused
; lacks: * @gone
; has: @walk xor i32 3, 
; has: @uses_result store i32 %x, ptr @out
; lacks: @calm landingpad
; has: @calm call void @quiet()
; has: @throws invoke void @loud()
; has: @asks_weak icmp eq

@out = global i32 0
declare void @gone()
declare void @exit() noreturn
declare void @loud()
declare i32 @personality(...)

define internal i32 @walk(i32 %mode, i32 %depth) {
  %odd = icmp ne i32 %mode, 3
  br i1 %odd, label %never, label %on
never:
  call void @gone()
  br label %on
on:
  %r = xor i32 %mode, %depth
  ret i32 %r
}

define i32 @same(i32 %x) {
  store volatile i32 0, ptr @out
  ret i32 %x
}

define void @uses_result(i32 %x) {
  %a = call i32 @walk(i32 3, i32 %x)
  store volatile i32 %a, ptr @out
  %r = call i32 @same(i32 %x)
  store i32 %r, ptr @out
  call void @exit()
  call void @gone()
  ret void
}

define void @quiet() {
  store volatile i32 1, ptr @out
  ret void
}

define void @calm() personality ptr @personality {
  invoke void @quiet() to label %done unwind label %pad
done:
  ret void
pad:
  %e = landingpad { ptr, i32 } cleanup
  call void @gone()
  resume { ptr, i32 } %e
}

define void @throws() personality ptr @personality {
  invoke void @loud() to label %done unwind label %pad
done:
  ret void
pad:
  %e = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %e
}

define weak i32 @replaceable() {
  ret i32 1
}

define i1 @asks_weak() {
  %r = call i32 @replaceable()
  %is = icmp eq i32 %r, 1
  ret i1 %is
}
