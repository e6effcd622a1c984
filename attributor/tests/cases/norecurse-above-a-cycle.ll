; Calling a recursive function is no recursion, unless something below may call back.
; has: @above fn norecurse
; lacks: @spin fn norecurse
; lacks: @above_open fn norecurse
declare void @outside()
define void @spin() {
  call void @spin()
  ret void
}

define void @open() {
  call void @outside()
  ret void
}

define void @above() {
  call void @spin()
  ret void
}

define void @above_open() {
  call void @open()
  ret void
}
