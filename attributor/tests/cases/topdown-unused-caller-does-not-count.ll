; Nothing can call a local function that nothing names.
; has: @quiet arg0 nonnull
; lacks: @loud arg0 nonnull
@object = global i8 0
define internal void @quiet(ptr %p) {
  ret void
}
define internal void @loud(ptr %p) {
  ret void
}
define internal void @forgotten() {
  call void @quiet(ptr null)
  ret void
}
define internal void @placed() section ".init" {
  call void @loud(ptr null)
  ret void
}
define void @main() {
  call void @quiet(ptr @object)
  call void @loud(ptr @object)
  ret void
}
