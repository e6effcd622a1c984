; What works between separately compiled files goes on working.
target triple = "thumbv7em-none-eabihf"

declare void @enable()
declare void @use(float)

; has: @reset call void @compute
define internal void @compute() {
  %sample = load volatile float, ptr inttoptr (i32 1024 to ptr)
  call void @use(float %sample)
  call void @use(float %sample)
  ret void
}
define void @enable_fpu() {
  store volatile i32 15728640, ptr inttoptr (i32 -536810104 to ptr)
  ret void
}
define void @reset() {
  call void @enable_fpu()
  %own = load volatile float, ptr inttoptr (i32 1024 to ptr)
  call void @compute()
  ret void
}

; has: @plain_reset call void @scale
define internal void @scale() {
  %sample = load volatile float, ptr inttoptr (i32 2048 to ptr)
  call void @use(float %sample)
  ret void
}
define void @plain_reset() {
  call void @enable()
  call void @scale()
  ret void
}

; has: @switch call void @task
define internal void @task() {
  %buffer = alloca [32 x i8]
  call void asm sideeffect "", "r"(ptr %buffer)
  call void @enable()
  ret void
}
define void @use_process_stack() {
  call void asm sideeffect "msr control, $0", "r"(i32 2)
  ret void
}
define void @switch() {
  call void @use_process_stack()
  call void @task()
  ret void
}

; has: @wait load i1, ptr @flag
@flag = global i1 false
define internal i32 @spin() mustprogress {
start:
  br label %again
again:
  %trips = phi i32 [0, %start], [%more, %again]
  %more = add i32 %trips, 1
  %set = load i1, ptr @flag
  br i1 %set, label %done, label %again
done:
  ret i32 %trips
}
define void @wait() mustprogress {
  call i32 @spin()
  ret void
}

; has: @setting load i32, ptr @settings
@settings = internal constant i32 -1, section ".settings"
define i32 @setting() {
  %value = load i32, ptr @settings
  ret i32 %value
}

; has: @neighbour load i32, ptr @second
@first = global i32 0, section ".table"
@second = global i32 0, section ".table"
define i32 @neighbour(i32 %index) {
  store i32 5, ptr @second
  %entry = getelementptr i32, ptr @first, i32 %index
  store i32 0, ptr %entry
  %value = load i32, ptr @second
  ret i32 %value
}

; has: * @commands = internal global
@commands = internal global [2 x i32] [i32 70000, i32 80000]
define i32 @in_ram(i32 %index) section ".ramfunc" {
  %entry = getelementptr i32, ptr @commands, i32 %index
  %value = load i32, ptr %entry
  ret i32 %value
}
