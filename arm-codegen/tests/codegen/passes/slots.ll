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
