; Allocas, and spilled values, that are never alive together share their room.
target triple = "thumbv7em-none-eabihf"

declare void @use(ptr)
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)

define void @one_after_another() {
  %first = alloca [200 x i8]
  %second = alloca [96 x i8]
  call void @llvm.lifetime.start.p0(ptr %first)
  call void @use(ptr %first)
  call void @llvm.lifetime.end.p0(ptr %first)
  call void @llvm.lifetime.start.p0(ptr %second)
  call void @use(ptr %second)
  call void @llvm.lifetime.end.p0(ptr %second)
  ret void
}
;;   push {lr}
;;   sub sp, #204
;;   mov r0, sp
;;   bl use
;;   mov r0, sp
;;   bl use
;;   add sp, #204
;;   pop {pc}

define void @together_around_a_loop() {
entry:
  %first = alloca [200 x i8]
  %second = alloca [96 x i8]
  br label %loop
loop:
  call void @llvm.lifetime.start.p0(ptr %first)
  call void @use(ptr %first)
  call void @llvm.lifetime.end.p0(ptr %first)
  call void @llvm.lifetime.start.p0(ptr %second)
  call void @use(ptr %second)
  br label %loop
}
;;   push {lr}
;;   sub sp, #300
;; .LBB4_1:
;;   add r0, sp, #96
;;   bl use
;;   mov r0, sp
;;   bl use
;;   b.n .LBB4_1

define void @spills(ptr %port) {
  %first = load volatile i32, ptr %port
  call void asm sideeffect "", "~{r1},~{r2},~{r3},~{r4},~{r5},~{r6},~{r7},~{r8},~{r9},~{r10},~{r11},~{r12},~{lr}"()
  store volatile i32 %first, ptr %port
  store volatile i32 0, ptr %port
  %second = load volatile i32, ptr %port
  call void asm sideeffect "", "~{r1},~{r2},~{r3},~{r4},~{r5},~{r6},~{r7},~{r8},~{r9},~{r10},~{r11},~{r12},~{lr}"()
  store volatile i32 %second, ptr %port
  ret void
}
;;   push {r4, r5, r6, r7, r8, r9, r10, r11, lr}
;;   sub sp, #4
;;   ldr r1, [r0]
;;   str r1, [sp]
;;   ldr r1, [sp]
;;   str r1, [r0]
;;   movs r1, #0
;;   str r1, [r0]
;;   ldr r1, [r0]
;;   str r1, [sp]
;;   ldr r1, [sp]
;;   str r1, [r0]
;;   add sp, #4
;;   pop {r4, r5, r6, r7, r8, r9, r10, r11, pc}
