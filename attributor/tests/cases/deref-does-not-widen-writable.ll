; `writable` covers all dereferenceable bytes, so more of those would let LLVM add stores to memory that was only read.
; lacks: @f arg0 dereferenceable=5
; has: @f arg1 dereferenceable=12
; has: @result arg0 dereferenceable=8
define i32 @f(ptr noalias writable dereferenceable(4) %p, ptr dereferenceable(4) %q) {
  store i32 0, ptr %p
  %far_p = getelementptr inbounds i8, ptr %p, i64 8
  %far_q = getelementptr inbounds i8, ptr %q, i64 8
  %v = load i32, ptr %far_p
  %w = load i32, ptr %far_q
  ret i32 %v
}
define void @result(ptr noalias writable sret(i64) %out) {
  store i64 0, ptr %out
  ret void
}
