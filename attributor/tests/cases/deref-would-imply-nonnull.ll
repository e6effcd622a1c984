; Where null is invalid LLVM takes `dereferenceable` for `nonnull`, so bytes seen where it is valid must not cross over.
; has: @kernel arg0 dereferenceable=4
; lacks: @is_null arg0 dereferenceable=1
; lacks: @user arg0 dereferenceable=1
define internal i1 @is_null(ptr %p) {
  %r = icmp eq ptr %p, null
  ret i1 %r
}
define i1 @kernel(ptr %p) null_pointer_is_valid {
  %v = load i32, ptr %p
  %r = call i1 @is_null(ptr %p)
  ret i1 %r
}
define i1 @user(ptr %p) {
  %r = call i1 @kernel(ptr %p)
  ret i1 %r
}
