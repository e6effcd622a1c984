; Each level reads further on, but the demand must settle.
; has: @walk arg0 dereferenceable=4
; lacks: @walk arg0 dereferenceable=16

define void @walk(ptr %p) {
  %v = load i32, ptr %p
  %next = getelementptr inbounds i8, ptr %p, i32 4
  call void @walk(ptr %next)
  ret void
}
