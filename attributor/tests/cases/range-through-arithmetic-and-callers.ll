; Ranges flow out of masks and comparisons, through calls in both directions, and stop where a sum may wrap.
; has: @low_bits ret range=0..8
; has: @plus_one ret range=1..9
; has: @scale arg0 range=1..9
; lacks: @wraps ret range
; lacks: @or_undef ret range
define i32 @low_bits(i32 %x) {
  %r = and i32 %x, 7
  ret i32 %r
}

define i32 @plus_one(i32 %x) {
  %v = call i32 @low_bits(i32 %x)
  %r = add i32 %v, 1
  call void @scale(i32 %r)
  ret i32 %r
}

define internal void @scale(i32 %n) {
  ret void
}

define i8 @wraps(i8 range(i8 0, 127) %x) {
  %r = add i8 %x, 100
  ret i8 %r
}

define i32 @or_undef(i1 %c) {
  %r = select i1 %c, i32 1, i32 undef
  ret i32 %r
}
