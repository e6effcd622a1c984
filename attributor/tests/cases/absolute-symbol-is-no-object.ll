; An absolute symbol is a number, which may be zero. Nothing is known of what lies there.
; lacks: @data ret nonnull
; lacks: @data ret dereferenceable=1
; lacks: @data ret align=2
; lacks: @code ret nonnull
; lacks: @read fn reads-nothing
; lacks: @is_set ret range
@offset = external constant i32, align 4, !absolute_symbol !0
declare !absolute_symbol !0 void @entry()
define ptr @data() {
  ret ptr @offset
}
define ptr @code() {
  ret ptr @entry
}
define i32 @read() {
  %v = load i32, ptr @offset
  ret i32 %v
}
define i1 @is_set() {
  %r = icmp ne ptr @offset, null
  ret i1 %r
}
!0 = !{i64 0, i64 256}
