; An optional argument touches nothing where it is null. An offset from null is some firmware's address.
; has: @optional fn argmem-only
; lacks: @absolute fn argmem-only
; lacks: @valid fn argmem-only
target datalayout = "e-p:32:32"
define void @optional(ptr %p, i1 %c) {
  %q = select i1 %c, ptr %p, ptr null
  store i8 0, ptr %q
  ret void
}

define void @valid(ptr %p, i1 %c) null_pointer_is_valid {
  %q = select i1 %c, ptr %p, ptr null
  store i8 0, ptr %q
  ret void
}

define void @absolute(i32 %address) {
  %q = getelementptr i8, ptr null, i32 %address
  store i8 0, ptr %q
  ret void
}
