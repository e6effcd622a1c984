; A written nonnull or range turns other values into poison, so noundef must not be added beside it unproved.
; lacks: @claims_nonnull ret noundef
; has: @is_nonnull ret noundef
; lacks: @narrowed arg0 noundef
; lacks: @narrowed_at_call ret noundef
@g = global i8 0
define nonnull ptr @claims_nonnull(ptr noundef %p) {
  ret ptr %p
}

define nonnull ptr @is_nonnull() {
  ret ptr @g
}

define internal void @narrowed(i32 range(i32 0, 4) %n) {
  ret void
}

define i32 @nine() {
  call void @narrowed(i32 9)
  ret i32 9
}

define i32 @narrowed_at_call() {
  %r = call range(i32 0, 4) i32 @nine()
  ret i32 %r
}
