; Nothing may free what a Rust reference points to. A Box, a reference to a cell and C's `restrict` promise no such thing.
; has: @_RNvC3app9reference arg0 nofree
; has: @helper arg0 nofree
; lacks: @_RNvC3app5boxed arg0 nofree
; lacks: @_RNvC3app4cell arg0 nofree
; lacks: @restricted arg0 nofree
declare void @unknown(ptr)
define internal void @helper(ptr %p) {
  call void @unknown(ptr %p)
  ret void
}
define void @_RNvC3app9reference(ptr noalias dereferenceable(4) %p) {
  call void @helper(ptr %p)
  ret void
}
define void @_RNvC3app5boxed(ptr noalias nonnull %p) {
  call void @unknown(ptr %p)
  ret void
}
define void @_RNvC3app4cell(ptr dereferenceable(4) %p) {
  call void @unknown(ptr %p)
  ret void
}
define void @restricted(ptr noalias dereferenceable(4) %p) {
  call void @unknown(ptr %p)
  ret void
}
