; The second copy reaches the same call, so the first is not the only way to the object.
; lacks: @both arg0 noalias
; lacks: @frees arg0 nofree

declare void @free(ptr)

define internal i8 @both(ptr %p, { ptr } %wrapped) {
  %q = extractvalue { ptr } %wrapped, 0
  store i8 1, ptr %p
  %v = load i8, ptr %q
  ret i8 %v
}

define i8 @aliases() {
  %local = alloca i8
  %wrapped = insertvalue { ptr } poison, ptr %local, 0
  %v = call i8 @both(ptr %local, { ptr } %wrapped)
  ret i8 %v
}

define void @release(ptr %unused, { ptr } %wrapped) {
  %q = extractvalue { ptr } %wrapped, 0
  call void @free(ptr %q)
  ret void
}

define void @frees(ptr %p) {
  %wrapped = insertvalue { ptr } poison, ptr %p, 0
  call void @release(ptr %p, { ptr } %wrapped)
  ret void
}
