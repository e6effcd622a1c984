; The C library is known by name and shape, unless a call says that the name means something else.
; has: @length fn writes-nothing
; has: @length arg0 nocapture
; lacks: @refused fn writes-nothing
; lacks: @misshapen fn writes-nothing
declare i64 @strlen(ptr)
declare i32 @strcmp(ptr, ptr)
declare i32 @memcmp(ptr)
define i64 @length(ptr %s) {
  %n = call i64 @strlen(ptr %s)
  ret i64 %n
}

define i32 @refused(ptr %s) {
  %n = call i32 @strcmp(ptr %s, ptr %s) nobuiltin
  ret i32 %n
}

define i32 @misshapen(ptr %s) {
  %n = call i32 @memcmp(ptr %s)
  ret i32 %n
}
