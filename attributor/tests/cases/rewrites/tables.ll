; A table is narrowed only if all its uses are loads of whole elements.
; only: narrow-tables
; has: * @small = internal constant [4 x i8] [i8 1, i8 2, i8 3, i8 -56], align 1
; has: * @signed = internal constant [4 x i16]
; has: @main zext i8
; has: @main sext i16
; has: * @lent = internal constant [4 x i32]
; has: * @by_bytes = internal constant [4 x i32]
; has: * @public = constant [4 x i32]

target datalayout = "e-p:32:32"
@small = internal constant [4 x i32] [i32 1, i32 2, i32 3, i32 200], align 4
@signed = internal constant [4 x i32] [i32 1, i32 -2, i32 3, i32 200], align 4
@lent = internal constant [4 x i32] [i32 1, i32 2, i32 3, i32 4], align 4
@by_bytes = internal constant [4 x i32] [i32 1, i32 2, i32 3, i32 4], align 4
@public = constant [4 x i32] [i32 1, i32 2, i32 3, i32 4], align 4
declare void @use(i32, i32, ptr, i32, i32)

define void @main(i32 %i) {
  %p = getelementptr inbounds [4 x i32], ptr @small, i32 0, i32 %i
  %a = load i32, ptr %p, align 4
  %q = getelementptr inbounds i32, ptr @signed, i32 %i
  %b = load i32, ptr %q, align 4
  %r = getelementptr inbounds i32, ptr @lent, i32 %i
  %s = getelementptr inbounds i8, ptr @by_bytes, i32 %i
  %c = load i32, ptr %s, align 4
  %t = getelementptr inbounds i32, ptr @public, i32 %i
  %d = load i32, ptr %t, align 4
  call void @use(i32 %a, i32 %b, ptr %r, i32 %c, i32 %d)
  ret void
}
