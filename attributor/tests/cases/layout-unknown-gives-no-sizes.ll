; On a target that is not known, neither a pointer's size nor a field's offset nor an unstated alignment is.
; lacks: @first arg0 dereferenceable=3
; lacks: @field arg0 dereferenceable=10
; lacks: @word arg0 align=2
; has: @word arg0 dereferenceable=4
; has: @first arg0 noundef
target triple = "novel-none-elf"
define ptr @first(ptr %p) {
  %v = load ptr, ptr %p
  ret ptr %v
}
define i64 @field(ptr %p) {
  %q = getelementptr inbounds { i8, i64 }, ptr %p, i32 0, i32 1
  %v = load i64, ptr %q
  ret i64 %v
}
define i32 @word(ptr %p) {
  %v = load i32, ptr %p
  ret i32 %v
}
