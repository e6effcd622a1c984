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
define void @reset() {
  call void @enable()
  call void @compute()
  ret void
}

; has: @switch call void @task
define internal void @task() {
  %buffer = alloca [32 x i8]
  call void asm sideeffect "", "r"(ptr %buffer)
  call void @enable()
  ret void
}
define void @switch() {
  call void asm sideeffect "msr control, $0", "r"(i32 2)
  call void @task()
  ret void
}

; has: @wait load i1, ptr @flag
@flag = global i1 false
define internal void @spin() mustprogress {
  br label %again
again:
  %set = load i1, ptr @flag
  br i1 %set, label %done, label %again
done:
  ret void
}
define void @wait() mustprogress {
  call void @spin()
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
