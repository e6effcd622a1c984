; Flags make no poison where the operands' ranges keep the result exact, and a table of bytes holds none.
; has: @narrow ret noundef
; has: @shift ret noundef
; has: @lookup ret noundef
; has: @lane ret noundef
; has: @masked ret align=16
; lacks: @wide ret noundef
; lacks: @negative ret noundef
; lacks: @any_lane ret noundef
; lacks: @padded ret noundef
target datalayout = "e-p:32:32"
declare ptr @llvm.ptrmask.p0.i32(ptr, i32)
@bytes = constant [3 x i8] c"abc"
@records = constant [1 x { i8, i32 }] [{ i8, i32 } { i8 1, i32 2 }]

define i32 @narrow(i8 noundef %a, i8 noundef %b) {
  %x = zext i8 %a to i32
  %y = zext i8 %b to i32
  %r = sub nsw i32 %x, %y
  ret i32 %r
}

define i32 @wide(i16 noundef %a, i16 noundef %b) {
  %x = zext i16 %a to i32
  %y = zext i16 %b to i32
  %r = mul nsw i32 %x, %y
  ret i32 %r
}

define i32 @negative(i8 noundef %a, i8 noundef %b) {
  %x = zext i8 %a to i32
  %y = zext i8 %b to i32
  %r = sub nuw i32 %x, %y
  ret i32 %r
}

define i32 @shift(i5 noundef %a, i5 noundef %b) {
  %x = zext i5 %a to i32
  %y = zext i5 %b to i32
  %r = lshr i32 %x, %y
  ret i32 %r
}

define i8 @lookup(i32 %i) {
  %p = getelementptr i8, ptr @bytes, i32 %i
  %r = load i8, ptr %p
  ret i8 %r
}

define i8 @padded(i32 %i) {
  %p = getelementptr i8, ptr @records, i32 %i
  %r = load i8, ptr %p
  ret i8 %r
}

define i8 @lane(<2 x i8> noundef %v, i32 noundef %i) {
  %r = extractelement <2 x i8> %v, i32 1
  ret i8 %r
}

define i8 @any_lane(<2 x i8> noundef %v, i32 noundef %i) {
  %r = extractelement <2 x i8> %v, i32 %i
  ret i8 %r
}

define ptr @masked(ptr %p) {
  %r = call ptr @llvm.ptrmask.p0.i32(ptr %p, i32 -16)
  ret ptr %r
}
