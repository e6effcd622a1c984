; A volatile access captures its address, but gives it to no code that could free it.
; has: @signal arg0 nofree
; lacks: @signal arg0 nocapture
; lacks: @publish arg1 nofree

declare void @unknown()

define void @signal(ptr %flag) {
  store volatile i32 1, ptr %flag
  call void @unknown()
  ret void
}

define void @publish(ptr %cell, ptr %object) {
  store volatile ptr %object, ptr %cell
  call void @unknown()
  ret void
}
