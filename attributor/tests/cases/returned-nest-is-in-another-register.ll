; The ARM code generator takes a first `returned` parameter to mean that r0 survives the call, but `nest` is in r12.
; lacks: @chain arg0 returned
define ptr @chain(ptr nest %p) {
  ret ptr %p
}
