; A field of a caller's object is known only if it has been written on every path, in this life of the object.
; has: @stored ret range=3..4
; has: @copied ret range=6..7
; lacks: @sometimes ret range
; lacks: @revived ret range
; lacks: @mixed ret range
target datalayout = "e-p:32:32"
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
@defaults = private constant [2 x i32] [i32 5, i32 6]

define internal i32 @stored(ptr %o) {
  %p = getelementptr inbounds i8, ptr %o, i32 4
  %v = load i32, ptr %p
  ret i32 %v
}

define internal i32 @copied(ptr %o) {
  %p = getelementptr inbounds i8, ptr %o, i32 4
  %v = load i32, ptr %p
  ret i32 %v
}

define internal i32 @sometimes(ptr %o) {
  %p = getelementptr inbounds i8, ptr %o, i32 4
  %v = load i32, ptr %p
  ret i32 %v
}

define internal i32 @revived(ptr %o) {
  %p = getelementptr inbounds i8, ptr %o, i32 4
  %v = load i32, ptr %p
  ret i32 %v
}

define internal i32 @mixed(ptr %o) {
  %p = getelementptr inbounds i8, ptr %o, i32 4
  %v = load i32, ptr %p
  ret i32 %v
}

define void @main(i32 %any, i1 %c, ptr %foreign) {
  %a = alloca [2 x i32]
  %a.1 = getelementptr inbounds i8, ptr %a, i32 4
  %b = alloca [2 x i32]
  %b.1 = getelementptr inbounds i8, ptr %b, i32 4
  %d = alloca [2 x i32]
  %d.1 = getelementptr inbounds i8, ptr %d, i32 4
  %e = alloca [2 x i32]
  %e.1 = getelementptr inbounds i8, ptr %e, i32 4
  store i32 %any, ptr %a
  store i32 3, ptr %a.1
  call i32 @stored(ptr %a)
  call i32 @mixed(ptr %a)
  call i32 @mixed(ptr %foreign)
  call void @llvm.memcpy.p0.p0.i32(ptr %b, ptr @defaults, i32 8, i1 false)
  call i32 @copied(ptr %b)
  call void @llvm.lifetime.start.p0(ptr %d)
  store i32 3, ptr %d.1
  call void @llvm.lifetime.end.p0(ptr %d)
  call void @llvm.lifetime.start.p0(ptr %d)
  call i32 @revived(ptr %d)
  br i1 %c, label %write, label %use
write:
  store i32 3, ptr %e.1
  br label %use
use:
  call i32 @sometimes(ptr %e)
  ret void
}
