; A small copy is made in place; a large one is a call.
target triple = "thumbv7em-none-eabihf"

define void @small(ptr %to, ptr %from) {
  call void @llvm.memcpy.p0.p0.i32(ptr align 4 %to, ptr align 4 %from, i32 8, i1 false)
  ret void
}
;;   ldrd r2, r1, [r1]
;;   strd r2, r1, [r0]
;;   bx lr

define void @large(ptr %to, ptr %from) {
  call void @llvm.memcpy.p0.p0.i32(ptr align 4 %to, ptr align 4 %from, i32 800, i1 false)
  ret void
}
;;   push {r3, lr}
;;   mov.w r2, #800
;;   bl __aeabi_memcpy
;;   pop {r3, pc}

declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
