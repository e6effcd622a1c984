; What LLVM 23 added to the language.
target datalayout = "e-p:32:32-pz1:32:32-i64:64"

module asm(target_features: "+thumb-mode", target_cpu: "cortex-m4")
    "nop"
    "wfi"
module asm "sev"

@byte = global b8 -1
@wide = global b256 18446744073709551617
@text = global [2 x b8] c"ab"
@halves = global [2 x b16] [b16 1, b16 2]
@address = global b32 bitcast (ptr @byte to b32)
@nulls = global <2 x ptr> splat (ptr null)
@ones = global <2 x float> splat (float 1.0)
@sevens = global <2 x b8> splat (b8 7)

declare void @take(float noundef, b32 noundef, ptr dead_on_return(4), ptr dead_on_return) flatten nooutline

define noundef b32 @bytes(ptr %p, b32 %raw) noipa denormal_fpenv(preservesign, float: ieee|dynamic) prefalign(16) {
  %pointer = bitcast b32 %raw to ptr
  %back = bitcast ptr %p to b32
  %number = bitcast b32 %raw to i32
  %signed = sitofp nnan nsz i32 %number to float
  %unsigned = uitofp nnan nneg i32 %number to float
  %each = atomicrmw volatile elementwise add ptr %p, <2 x i32> zeroinitializer monotonic
  %least = atomicrmw fminimumnum ptr %p, float +qnan monotonic
  %loaded = load atomic b32, ptr %pointer seq_cst, align 4
  call void @take(float noundef f0x3F333333, b32 noundef %loaded, ptr %p, ptr %p)
  ret b32 %back
}

declare void @state() memory(read, target_mem: write)
declare void @precise() denormal_fpenv(dynamic|positivezero) memory(argmem: read, target_mem1: readwrite)

!types = !{!0}
!0 = !DIBasicType(name: "b", file: !1, line: 9, scope: !1)
!1 = !DIFile(filename: "a.c", directory: "/")
