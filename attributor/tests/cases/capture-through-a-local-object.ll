; A pointer in a local object is followed into the loads of that field, here and in callees.
; has: @lends arg0 nocapture
; has: @lends arg0 nowrite
; has: @lends arg0 nofree
; has: @moves arg0 nocapture
; has: @other_field arg0 nocapture
; has: @gives_back arg0 captures=ret:address,provenance
; has: @wraps arg0 nocapture
; has: @wraps arg0 nowrite
; lacks: @wraps_and_keeps arg0 nocapture
; lacks: @wraps_outside arg0 nocapture
; lacks: @lends arg0 noread
; lacks: @moves arg0 nowrite
; lacks: @frees arg0 nofree
; lacks: @publishes arg0 nocapture
; lacks: @shows arg0 nocapture
; lacks: @puns arg0 nocapture
; lacks: @relays arg0 nocapture
; lacks: @copies_out arg0 nocapture
; lacks: @twice arg0 noalias
target datalayout = "e-p:32:32"
declare void @free(ptr captures(none))
declare void @unknown()
declare void @peek(ptr captures(none) readonly)
declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
@kept = global ptr null

define i8 @read_first(ptr %box) {
  %q = load ptr, ptr %box
  %v = load i8, ptr %q
  ret i8 %v
}

define void @keep_first(ptr %box) {
  %q = load ptr, ptr %box
  store ptr %q, ptr @kept
  ret void
}

define ptr @first(ptr %box) {
  %q = load ptr, ptr %box
  ret ptr %q
}

define void @free_first(ptr %box) {
  %q = load ptr, ptr %box
  call void @free(ptr %q)
  ret void
}

define void @lends(ptr %p) {
  %box = alloca [2 x ptr]
  store ptr %p, ptr %box
  call i8 @read_first(ptr %box)
  call void @unknown()
  ret void
}

define void @moves(ptr %p) {
  %box = alloca [2 x ptr]
  store ptr %p, ptr %box
  %copy = alloca [3 x ptr]
  %to = getelementptr i8, ptr %copy, i32 4
  call void @llvm.memcpy.p0.p0.i32(ptr %to, ptr %box, i32 8, i1 false)
  %q = load ptr, ptr %to
  store i8 0, ptr %q
  call void @unknown()
  ret void
}

define void @other_field(ptr %p) {
  %box = alloca [2 x ptr]
  store ptr %p, ptr %box
  %second = getelementptr i8, ptr %box, i32 4
  call void @keep_first(ptr %second)
  ret void
}

define ptr @gives_back(ptr %p) {
  %box = alloca [2 x ptr]
  store ptr %p, ptr %box
  call void @unknown()
  %q = load ptr, ptr %box
  ret ptr %q
}

define void @frees(ptr %p) {
  %box = alloca [2 x ptr]
  store ptr %p, ptr %box
  call void @free_first(ptr %box)
  ret void
}

define void @publishes(ptr %p) {
  %box = alloca [2 x ptr]
  store ptr %p, ptr %box
  call void @keep_first(ptr %box)
  ret void
}

define void @shows(ptr %p) {
  %box = alloca [2 x ptr]
  store ptr %p, ptr %box
  call void @peek(ptr %box)
  ret void
}

define void @puns(ptr %p) {
  %box = alloca [2 x ptr]
  store ptr %p, ptr %box
  %bits = load i32, ptr %box
  store i32 %bits, ptr @kept
  ret void
}

define void @relays(ptr %p) {
  %box = alloca [2 x ptr]
  store ptr %p, ptr %box
  %q = call ptr @first(ptr %box)
  store ptr %q, ptr @kept
  ret void
}

define void @copies_out(ptr %p) {
  %box = alloca [2 x ptr]
  store ptr %p, ptr %box
  call void @llvm.memcpy.p0.p0.i32(ptr @kept, ptr %box, i32 4, i1 false)
  ret void
}

define internal i8 @twice(ptr %p, ptr %box) {
  store i8 1, ptr %p
  %q = load ptr, ptr %box
  %v = load i8, ptr %q
  ret i8 %v
}

define i8 @aliases() {
  %box = alloca [2 x ptr]
  %object = alloca i8
  store ptr %object, ptr %box
  %v = call i8 @twice(ptr %object, ptr %box)
  ret i8 %v
}

define void @wrap(ptr %box, ptr %p) {
  store ptr %p, ptr %box
  ret void
}

define void @wraps(ptr %p) {
  %box = alloca [2 x ptr]
  call void @wrap(ptr %box, ptr %p)
  call i8 @read_first(ptr %box)
  call void @unknown()
  ret void
}

define void @wraps_and_keeps(ptr %p) {
  %box = alloca [2 x ptr]
  call void @wrap(ptr %box, ptr %p)
  call void @keep_first(ptr %box)
  ret void
}

define void @wraps_outside(ptr %p, ptr %holder) {
  %box = alloca [2 x ptr]
  call void @wrap(ptr %box, ptr %p)
  call void @wrap(ptr %holder, ptr %p)
  ret void
}
