; Each byte is 0 or 1, so the word may be 0x01010101.
; lacks: @word ret range

define i32 @cast(<4 x i8> %bytes) {
  %word = bitcast <4 x i8> %bytes to i32
  ret i32 %word
}

define i32 @word(<4 x i8> range(i8 0, 2) %bytes) {
  %word = call i32 @cast(<4 x i8> %bytes)
  ret i32 %word
}
