; A changed function is written from the tables, and must still say all that it did.
; has: @all cmpxchg weak volatile ptr %p, i32 0, i32 1 syncscope("singlethread") acq_rel monotonic, align 8
; has: @all atomicrmw volatile nand ptr %p, i32 1 release, align 4
; has: @all load atomic volatile i32, ptr %p acquire, align 4
; has: @all float 0x7FF4000000000000
; has: @all fp128 0xL00000000000000014000000000000000
; has: @all x86_fp80 0xK4000C000000000000000
; has: @all fadd nnan nsz float
; has: @all asm sideeffect "nop\0A\22", "r,~{memory}"
; has: @all @llvm.read_register.i32(metadata !
; has: @all [ "align"(ptr %p, i32 8) ]
; has: @all ptr sret(%"a pair") align 4 %p
; has: @all call arm_aapcscc zeroext i8 (i8, ...) @other(i8 signext 1, <2 x i8> <i8 1, i8 poison>
; has: @all section "text" comdat
; has: @all align 16 personality ptr @personality
; has: * allocsize(1) uwtable(sync)
; has: * [ptr blockaddress(@jumps, %addressed.1), ptr blockaddress(@jumps, %addressed.2)]
; has: @scoped syncscope("agent")
; has: @scoped add i32 %x, 0

target datalayout = "e-p:32:32"
%"a pair" = type { i32, i32 }
$all = comdat any
@labels = constant [2 x ptr] [ptr blockaddress(@jumps, %2), ptr blockaddress(@jumps, %never)]
declare arm_aapcscc zeroext i8 @other(i8, ...)
declare void @fill(ptr sret(%"a pair"))
declare i32 @personality(...)
declare i32 @llvm.read_register.i32(metadata)
declare void @llvm.assume(i1)

define ptr @all(ptr %p, i32 %x, float %f) allocsize(1) uwtable(sync) section "text" comdat align 16 personality ptr @personality {
  %same = add i32 %x, 0
  cmpxchg weak volatile ptr %p, i32 0, i32 1 syncscope("singlethread") acq_rel monotonic, align 8
  atomicrmw volatile nand ptr %p, i32 1 release, align 4
  load atomic volatile i32, ptr %p acquire, align 4
  %sum = fadd nnan nsz float %f, 1.0
  call void asm sideeffect "nop\0A\22", "r,~{memory}"(i32 %same)
  %sp = call i32 @llvm.read_register.i32(metadata !0)
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i32 8) ]
  call void @fill(ptr sret(%"a pair") align 4 %p)
  call arm_aapcscc zeroext i8 (i8, ...) @other(i8 signext 1, <2 x i8> <i8 1, i8 poison>, float 0x7FF4000000000000, float %sum,
    fp128 0xL00000000000000014000000000000000, x86_fp80 0xK4000C000000000000000, i256 -2, i32 %sp)
  ret ptr %p
}

define i32 @jumps(ptr %to) {
  br label %1
1:
  indirectbr ptr %to, [label %2]
2:
  ret i32 1
never:
  ret i32 2
}

define i32 @scoped(i32 %x) {
  %same = add i32 %x, 0
  fence syncscope("agent") seq_cst
  ret i32 %same
}
!0 = !{!"sp"}
