; A test or an access before the call shows what is passed, but a free in between takes the bytes away.
; has: @after_test arg0 nonnull
; lacks: @after_failed_test arg0 nonnull
; has: @after_access arg0 dereferenceable=4
; has: @after_free arg0 align=4
; lacks: @after_free arg0 dereferenceable=1
declare void @show(ptr) nofree nosync
declare void @free(ptr)
define internal void @after_test(ptr %p) {
  call void @show(ptr %p)
  ret void
}

define internal void @after_failed_test(ptr %p) {
  call void @show(ptr %p)
  ret void
}

define internal void @after_access(ptr %p) {
  call void @show(ptr %p)
  ret void
}

define internal void @after_free(ptr %p) {
  call void @show(ptr %p)
  ret void
}

define void @feed(ptr %p, ptr %q) {
  %z = icmp eq ptr %p, null
  br i1 %z, label %none, label %some
some:
  call void @after_test(ptr %p)
  store i32 0, ptr %q, align 4
  call void @after_access(ptr %q)
  call void @free(ptr %q)
  call void @after_free(ptr %q)
  ret void
none:
  call void @after_failed_test(ptr %p)
  ret void
}
