; A small inline function becomes private, unless its address or its comdat ties it to other modules.
; only: private-copies,dead-globals
; has: * define internal i32 @small(
; lacks: * $small
; has: * define linkonce_odr i32 @addressed(
; has: * define linkonce_odr i32 @grouped(
; has: * @companion = linkonce_odr
; has: * define weak_odr i32 @explicit(
; lacks: * @forgotten

$small = comdat any
$grouped = comdat any
@hook = global ptr @addressed
@companion = linkonce_odr global i32 0, comdat($grouped)

define linkonce_odr i32 @small() comdat {
  ret i32 1
}

define linkonce_odr i32 @addressed() {
  ret i32 2
}

define linkonce_odr i32 @grouped() comdat {
  ret i32 3
}

define weak_odr i32 @explicit() {
  ret i32 4
}

define linkonce_odr i32 @forgotten() {
  ret i32 5
}

define void @main() {
  call i32 @small()
  call i32 @addressed()
  call i32 @grouped()
  call i32 @explicit()
  ret void
}
