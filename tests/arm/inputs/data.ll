; Initialisers and names that C does not produce. `main` prints them as words.
@bits = global <12 x i1> <i1 1, i1 0, i1 1, i1 1, i1 0, i1 0, i1 0, i1 0, i1 1, i1 0, i1 0, i1 1>, align 4
@splat = global <3 x i16> splat (i16 -2)
@wide = global { i24, i160, half, fp128 } { i24 -2, i160 -1234567890123456789012345678901234567890, half 1.5, fp128 0xL00000000000000013FFF000000000000 }
@"odd name; @ # $" = global [3 x i32] [i32 7, i32 8, i32 9]
@"9lives" = internal alias i32, getelementptr (i32, ptr @"odd name; @ # $", i32 2)
@0 = private unnamed_addr constant [4 x i8] c"abc\00"
@1 = internal global i32 ptrtoint (ptr getelementptr ({ i8, i64 }, ptr null, i32 1, i32 1) to i32)
@relative = constant [2 x i32] [
  i32 sub (i32 ptrtoint (ptr @0 to i32), i32 ptrtoint (ptr @relative to i32)),
  i32 sub (i32 ptrtoint (ptr @"9lives" to i32), i32 ptrtoint (ptr getelementptr (i32, ptr @relative, i32 1) to i32))
]
@empty = global {} zeroinitializer
@"\01verbatim" = global i32 5
@seen = external global [64 x i32]

declare void @show()

define internal void @"show <words>"(ptr %start, i32 %bytes) noinline {
  call void @llvm.memcpy.p0.p0.i32(ptr @seen, ptr %start, i32 %bytes, i1 false)
  call void @show()
  ret void
}

define internal void @follow(ptr %place) noinline {
  %distance = load volatile i32, ptr %place
  %referent = getelementptr i8, ptr %place, i32 %distance
  call void @"show <words>"(ptr %referent, i32 4)
  ret void
}

; The remainder below calls the C library's function of this name.
define internal i32 @fmod(i32 %x) noinline {
  ret i32 %x
}

define i32 @main(i32 %one) {
  call void @"show <words>"(ptr @bits, i32 2)
  call void @"show <words>"(ptr @splat, i32 6)
  call void @"show <words>"(ptr @wide, i32 64)
  call void @"show <words>"(ptr @"9lives", i32 4)
  call void @"show <words>"(ptr @1, i32 4)
  call void @"show <words>"(ptr @"\01verbatim", i32 4)
  call void @follow(ptr @relative)
  call void @follow(ptr getelementptr (i32, ptr @relative, i32 1))
  %same = call i32 @fmod(i32 %one)
  %float = sitofp i32 %same to double
  %remainder = frem double %float, 1.0
  %status = fptosi double %remainder to i32
  ret i32 %status
}

declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
