; Every kind of global, type and constant.
source_filename = "globals.c"
target datalayout = "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64"
target triple = "armv7a-unknown-linux-gnueabihf"

module asm ".globl from_asm"
module asm "from_asm: bx lr \22}\22"

%outer = type { i8, %inner, [2 x %"odd name"] }
%inner = type <{ i8, i32 }>
%"odd name" = type { half, ptr addrspace(3) }
%hidden = type opaque
%0 = type {}

$group = comdat any
$alone = comdat nodeduplicate
$widest = comdat largest
$exact = comdat exactmatch
$sized = comdat samesize

@0 = private unnamed_addr constant [6 x i8] c"a\22;}\\\00", align 1
@"0" = internal global i1 true
@"with \22quotes\22" = protected global i128 -1, section ".data.odd", align 16
@wide = global i200 1606938044258990275541962092341162602522202993782792835301375
@hex = global i16 u0xFFFE
@alone = global %outer { i8 1, %inner <{ i8 2, i32 3 }>, [2 x %"odd name"] zeroinitializer }, comdat
@widest = weak_odr hidden global %0 zeroinitializer, comdat
@exact = linkonce_odr local_unnamed_addr constant <2 x i32> splat (i32 7), comdat
@sized = linkonce global <2 x ptr> <ptr @hex, ptr null>, comdat($sized)
@tentative = common dso_local global [4000000000 x i8] zeroinitializer
@copy = available_externally constant double 0x7FF8000000000001
@missing = extern_weak global %hidden
@imported = external dllimport global i32
@per_thread = thread_local global float 1.5
@per_thread_fast = external thread_local(initialexec) global i32
@far = addrspace(3) externally_initialized global i32 undef, code_model "large", no_sanitize_address
@part = weak global i32 poison, partition "second", !type !0 #1
@floats = global { half, bfloat, x86_fp80, fp128, ppc_fp128 } { half 0xH3C00, bfloat 0xR3F80, x86_fp80 0xK3FFF8000000000000000, fp128 0xL00000000000000003FFF000000000000, ppc_fp128 0xM3FF00000000000000000000000000000 }
@field = global ptr getelementptr inbounds nuw inrange(-1, 4) (%outer, ptr @alone, i32 0, i32 1, i32 1)
@distance = global i16 trunc (i32 sub (i32 ptrtoint (ptr dso_local_equivalent @member to i32), i32 ptrtoint (ptr @distance to i32)) to i16)
@address = global i32 ptrtoaddr (ptr no_cfi @member to i32)
@near = global ptr addrspacecast (ptr addrspace(3) @far to ptr)
@fixed = global ptr inttoptr (i32 4096 to ptr)
@signed = global ptr ptrauth (ptr @member, i32 0, i64 77)
@labels = constant [1 x ptr] [ptr blockaddress(@jumps, %there)]
@llvm.used = appending global [1 x ptr] [ptr @"0"], section "llvm.metadata"
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @member, ptr null }]

@other_name = weak alias void (), ptr @member
@second_half = internal unnamed_addr alias i8, getelementptr (i8, ptr @hex, i32 1)
@chosen = ifunc void (), ptr @chooser

declare !type !0 extern_weak arm_aapcs_vfpcc zeroext i8 @outside(ptr byval(%inner) align 4, i16 signext, ...) nounwind
declare cc 70 target("spirv.Image", i32, 1) @exotic(<vscale x 2 x i64>)
declare preserve_mostcc void @preserving(ptr sret(%outer) writable dead_on_unwind initializes((0, 4), (8, 12)))

define linkonce_odr void @member() unnamed_addr #0 section ".text.member" comdat($group) align 8 gc "shadow-stack" prefix i32 1 prologue i8 2 {
  ret void
}

define internal nonnull ptr @chooser() cold "key"="value" memory(read, argmem: none) uwtable(sync) !type !0 {
  ret ptr @member
}

define fastcc range(i32 -1, 2) i32 @jumps(ptr captures(address, ret: address, provenance) dereferenceable(4) %to) {
  indirectbr ptr %to, [label %there]

there:
  ret i32 1
}

attributes #0 = { noinline alignstack=16 "bare" "target-features"="+thumb-mode" }
attributes #1 = { "bss-section"=".zeroes" }

!llvm.module.flags = !{!1, !2}
!notes = !{!3}

!0 = !{i64 0, !"kind"}
!1 = !{i32 1, !"wchar_size", i32 4}
!2 = !{i32 8, !"PIC Level", i32 2}
!3 = distinct !{!3, null, !{!"} ; !99"}, ptr @hex, i1 true}

^0 = module: (path: "globals.o", hash: (0, 0, 0, 0, 0))
^1 = blockcount: 0
