; Trap: a lane that is masked off may have a wild address, and a loop's index plus its lane must not wrap.
@format = constant [13 x i8] c"%d %d %d %d\0A\00"
@words = global [4 x i32] [i32 10, i32 20, i32 30, i32 40]
@bytes = global [9 x i8] c"\01\02\03\04\05\06\07\08\09", align 4
@three = global i32 3

declare i32 @printf(ptr, ...)

define void @show(<4 x i32> %all) noinline {
  %a = extractelement <4 x i32> %all, i32 0
  %b = extractelement <4 x i32> %all, i32 1
  %c = extractelement <4 x i32> %all, i32 2
  %d = extractelement <4 x i32> %all, i32 3
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c, i32 %d)
  ret void
}

define i32 @main() {
  %three = load volatile i32, ptr @three
  %most = call <4 x i1> @llvm.get.active.lane.mask.v4i1.i32(i32 0, i32 %three)
  %late = sub i32 0, %three
  %two = call <4 x i1> @llvm.get.active.lane.mask.v4i1.i32(i32 %late, i32 -1)
  %none = call <4 x i1> @llvm.get.active.lane.mask.v4i1.i32(i32 5, i32 %three)

  %first = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr align 4 @words, <4 x i1> %most, <4 x i32> splat (i32 -1))
  call void @show(<4 x i32> %first)
  %kept = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr inttoptr (i32 -65 to ptr), <4 x i1> %none, <4 x i32> %first)
  call void @show(<4 x i32> %kept)

  %odd = getelementptr i8, ptr @bytes, i32 1
  call void @llvm.masked.store.v4i16.p0(<4 x i16> splat (i16 7), ptr %odd, <4 x i1> %two)
  %halves = call <4 x i16> @llvm.masked.load.v4i16.p0(ptr %odd, <4 x i1> <i1 1, i1 0, i1 1, i1 1>, <4 x i16> splat (i16 -2))
  %wide = sext <4 x i16> %halves to <4 x i32>
  call void @show(<4 x i32> %wide)

  %places = getelementptr i32, ptr @words, <4 x i32> <i32 3, i32 0, i32 3, i32 u0x30000000>
  %found = call <4 x i32> @llvm.masked.gather.v4i32.v4p0(<4 x ptr> %places, i32 4, <4 x i1> %most, <4 x i32> zeroinitializer)
  call void @show(<4 x i32> %found)
  call void @llvm.masked.scatter.v4i32.v4p0(<4 x i32> %first, <4 x ptr> %places, i32 4, <4 x i1> %most)
  %after = load <4 x i32>, ptr @words, align 4
  call void @show(<4 x i32> %after)

  %rest = xor <4 x i1> %two, splat (i1 true)
  %third = call i32 @llvm.experimental.cttz.elts.i32.v4i1(<4 x i1> %rest, i1 false)
  %past = call i64 @llvm.experimental.cttz.elts.i64.v4i1(<4 x i1> %none, i1 false)
  %end = trunc i64 %past to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %third, i32 %end, i32 0, i32 0)
  ret i32 0
}

declare <4 x i1> @llvm.get.active.lane.mask.v4i1.i32(i32, i32)
declare <4 x i32> @llvm.masked.load.v4i32.p0(ptr, <4 x i1>, <4 x i32>)
declare <4 x i16> @llvm.masked.load.v4i16.p0(ptr, <4 x i1>, <4 x i16>)
declare void @llvm.masked.store.v4i16.p0(<4 x i16>, ptr, <4 x i1>)
declare <4 x i32> @llvm.masked.gather.v4i32.v4p0(<4 x ptr>, i32, <4 x i1>, <4 x i32>)
declare void @llvm.masked.scatter.v4i32.v4p0(<4 x i32>, <4 x ptr>, i32, <4 x i1>)
declare i32 @llvm.experimental.cttz.elts.i32.v4i1(<4 x i1>, i1)
declare i64 @llvm.experimental.cttz.elts.i64.v4i1(<4 x i1>, i1)
