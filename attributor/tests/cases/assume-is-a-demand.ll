; An assumption that must run holds of a parameter, and one that has run holds of any value.
; has: @tested arg0 nonnull
; has: @bundled arg0 align=16
; has: @bundled arg1 nonnull
; has: @bounded ret range=0..10
; lacks: @bundled arg0 nonnull
; lacks: @bundled arg1 align=16
; lacks: @shifted arg0 align=16
; lacks: @late arg0 nonnull
target datalayout = "e-p:32:32"
declare void @llvm.assume(i1)
declare void @stop()

define void @tested(ptr %p) {
  %some = icmp ne ptr %p, null
  call void @llvm.assume(i1 %some)
  ret void
}

define void @bundled(ptr %p, ptr %q) {
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i32 16), "nonnull"(ptr %q) ]
  ret void
}

define void @shifted(ptr %p) {
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i32 16, i32 4) ]
  ret void
}

define void @late(ptr %p) {
  %some = icmp ne ptr %p, null
  call void @stop()
  call void @llvm.assume(i1 %some)
  ret void
}

define i32 @bounded(i32 %x) {
  %small = icmp ult i32 %x, 10
  call void @llvm.assume(i1 %small)
  ret i32 %x
}
