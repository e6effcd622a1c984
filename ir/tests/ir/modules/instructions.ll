; Every instruction but those for exceptions.
target datalayout = "e-p:64:64-i64:64"

%pair = type { i32, [2 x float] }

@counter = global i32 0

declare i32 @variadic(ptr, ...)
declare void @llvm.assume(i1)

define i32 @integers(i32 %a, i32 %b) {
  %1 = add nuw nsw i32 %a, %b
  %2 = sub i32 %1, -1
  %3 = mul nsw i32 %2, %1
  %4 = udiv exact i32 %3, %2
  %5 = sdiv i32 %4, %3
  %6 = urem i32 %5, %4
  %7 = srem i32 %6, %5
  %8 = shl nuw i32 %7, 3
  %9 = lshr exact i32 %8, 1
  %12 = ashr i32 %9, %8
  %13 = and i32 %12, %9
  %14 = or disjoint i32 %13, %12
  %"x y" = xor i32 %14, ptrtoint (ptr @counter to i32)
  %less = icmp samesign ult i32 %"x y", %a
  %picked = select i1 %less, i32 %a, i32 %b
  %frozen = freeze i32 %picked
  ret i32 %frozen
}

define i64 @floats(double %a, float %b) {
  %wide = fpext nnan float %b to double
  %sum = fadd fast double %a, %wide
  %difference = fsub nsz arcp double %sum, -2.500000e+00
  %product = fmul contract afn double %difference, %sum
  %quotient = fdiv reassoc double %product, 0x3FB999999999999A
  %rest = frem ninf double %quotient, %a
  %negated = fneg double %rest
  %unordered = fcmp uno double %negated, %a
  %narrow = fptrunc double %negated to half
  %unsigned = fptoui half %narrow to i8
  %signed = fptosi double %a to i64
  %back = uitofp nneg i8 %unsigned to float
  %again = sitofp i1 %unordered to double
  %bits = bitcast double %again to i64
  %low = trunc nuw i64 %bits to i16
  %zeroes = zext nneg i16 %low to i32
  %ones = sext i32 %zeroes to i64
  ret i64 %ones
}

define ptr @memory(ptr %p, i64 %n, ptr %list) {
  %one = alloca %pair, align 8
  %many = alloca i16, i64 %n
  %far = alloca i8, align 1, addrspace(5)
  %near = addrspacecast ptr addrspace(5) %far to ptr
  %field = getelementptr inbounds nuw %pair, ptr %one, i64 0, i32 1, i64 %n
  %plain = load i32, ptr %p, align 2, !range !0, !noundef !{}
  store volatile i32 %plain, ptr %field
  %shared = load atomic volatile ptr, ptr %p syncscope("singlethread") acquire, align 8, !nonnull !{}, !align !1
  store atomic i32 1, ptr @counter release, align 4
  fence syncscope("agent") seq_cst
  %swapped = cmpxchg weak volatile ptr %p, ptr %shared, ptr %many acq_rel monotonic, align 8
  %old = atomicrmw usub_sat ptr %p, i32 %plain monotonic
  %most = atomicrmw volatile fmaximum ptr %near, float 1.0 seq_cst, align 4
  %next = va_arg ptr %list, double
  %number = ptrtoint ptr %p to i64
  %address = ptrtoaddr ptr %p to i64
  %pointer = inttoptr i64 %number to ptr
  ret ptr %pointer
}

define <2 x i1> @aggregates(%pair %pair, <4 x i32> %v, <2 x ptr> %pointers) {
  %element = extractvalue %pair %pair, 1, 0
  %changed = insertvalue %pair %pair, float %element, 1, 1, !note !1
  %lane = extractelement <4 x i32> %v, i8 3
  %filled = insertelement <4 x i32> poison, i32 %lane, i64 0
  %mixed = shufflevector <4 x i32> %v, <4 x i32> %filled, <2 x i32> <i32 7, i32 poison>
  %moved = getelementptr i32, <2 x ptr> %pointers, <2 x i32> %mixed
  %same = icmp eq <2 x ptr> %moved, zeroinitializer
  ret <2 x i1> %same
}

define i32 @control(i32 %n, ptr %f) {
entry:
  switch i32 %n, label %done [
    i32 0, label %loop
    i32 -1, label %loop
    i32 2, label %"quoted block"
  ], !prof !2

loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ], [ 0, %entry ]
  %next = tail call noundef i32 (ptr, ...) @variadic(ptr nonnull %f, i32 %i) nounwind [ "deopt"(i32 %i), "empty"() ]
  %more = icmp slt i32 %next, %n
  call void @llvm.assume(i1 true) [ "align"(ptr %f, i32 4) ]
  br i1 %more, label %loop, label %done, !llvm.loop !3

"quoted block":
  %out = callbr i32 asm sideeffect "b ${2:l} ; }", "=r,r,!i"(i32 %n) to label %0 [label %done]

0:
  %counted = notail call i32 @llvm.ctpop.i32(i32 %out)
  call void asm alignstack inteldialect "nop", "~{memory}"()
  unreachable

dead:
  %itself = add i32 %itself, %later
  %later = add i32 %next, 1
  br label %dead

done:
  %result = musttail call i32 %f(i32 %n, ptr null)
  ret i32 %result
}

define void @forwards(ptr %f, ...) {
  musttail call void (ptr, ...) %f(ptr %f, ...)
  ret void
}

!0 = !{i32 -3, i32 0, i32 5, i32 9}
!1 = !{i64 16}
!2 = !{!"branch_weights", i32 1, i32 20, i32 300, i32 4000}
!3 = distinct !{!3, !4}
!4 = !{!"llvm.loop.mustprogress"}
