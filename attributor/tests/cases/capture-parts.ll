; Each use captures only its own part. A distance within one object captures nothing; between two it does.
; has: @is_null arg0 captures=address_is_null
; has: @same arg0 captures=address
; has: @is_null_further arg0 captures=address
; has: @next arg0 captures=ret:address,provenance
; has: @distance arg0 nocapture
; lacks: @between arg0 nocapture
target triple = "x86_64-unknown-linux-gnu"
declare void @newer_dialect(ptr captures(none))
define i1 @is_null(ptr %p) {
  %z = icmp eq ptr %p, null
  ret i1 %z
}

define i1 @is_null_further(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 -4096
  %z = call i1 @is_null(ptr %q)
  ret i1 %z
}

define i1 @same(ptr %p, ptr %q) {
  %z = icmp eq ptr %p, %q
  ret i1 %z
}

define ptr @next(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 1
  ret ptr %q
}

define i64 @distance(ptr %p, i64 %n) {
  %q = getelementptr i32, ptr %p, i64 %n
  %a = ptrtoint ptr %p to i64
  %b = ptrtoint ptr %q to i64
  %d = sub i64 %b, %a
  ret i64 %d
}

define i64 @between(ptr %p, ptr %q) {
  %a = ptrtoint ptr %p to i64
  %b = ptrtoint ptr %q to i64
  %d = sub i64 %b, %a
  ret i64 %d
}
