; Where the module may be LLVM 23's, another thread's free counts if the function waits for it.
; lacks: @waits fn nofree
; lacks: @waits arg0 nofree
; has: @only_hands_over fn nofree
@mailbox = global ptr null
define i32 @waits(ptr %p, ptr captures(none) %done) {
  store atomic ptr %p, ptr @mailbox release, align 8
  %v = load atomic i32, ptr %done acquire, align 4
  ret i32 %v
}
define void @only_hands_over(ptr %p) {
  store atomic ptr %p, ptr @mailbox release, align 8
  ret void
}
