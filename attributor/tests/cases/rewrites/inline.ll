; What is inlined, and all that must not be.
; only: inline
; lacks: * @only(
; lacks: @main @tiny
; lacks: @main tail call void @use(ptr %local)
; lacks: * !alias.scope
; lacks: * call void @llvm.experimental.noalias.scope.decl
; lacks: * mustprogress
; has: @main @marked()
; has: @main @replaceable()
; has: @main @in_ram()
; has: @main @jumps()
; has: @main @looks_up()
; has: @main @reads_lr()
; has: @main @grows(
; has: @main @takes_copy(
; has: @main @other_cpu()
; has: @main @deep()
; has: @main @defines_label()
; has: @main @untouched()
; has: @sets_jump @beside_setjmp()

target datalayout = "e-p:32:32"
declare void @use(ptr)
declare i32 @setjmp(ptr) returns_twice
declare ptr @llvm.returnaddress(i32)
declare void @llvm.experimental.noalias.scope.decl(metadata)

define internal void @only(ptr %p) {
  call void @llvm.experimental.noalias.scope.decl(metadata !0)
  store i32 1, ptr %p, !alias.scope !0
  tail call void @use(ptr %p)
  ret void
}

define i32 @tiny(i32 %x) {
  %y = add i32 %x, 1
  ret i32 %y
}

define internal void @marked() noinline {
  ret void
}

define weak void @replaceable() {
  ret void
}

define internal void @in_ram() section ".ramfunc" {
  ret void
}

define internal void @jumps() {
  call i32 @setjmp(ptr null)
  ret void
}

define internal void @looks_up() {
  %r = call ptr @llvm.returnaddress(i32 0)
  call void @use(ptr %r)
  ret void
}

define internal void @reads_lr() {
  %r = call ptr asm sideeffect "mov $0, lr", "=r"()
  ret void
}

define internal void @grows(i32 %n) {
  %p = alloca i8, i32 %n
  call void @use(ptr %p)
  ret void
}

define internal void @takes_copy(ptr byval(i32) %p) {
  store i32 0, ptr %p
  ret void
}

define internal void @other_cpu() "target-features"="+neon" {
  ret void
}

define internal void @deep() {
  %buffer = alloca [1024 x i8]
  store volatile i8 0, ptr %buffer
  ret void
}

define void @defines_label() {
  call void asm sideeffect "once:", ""()
  ret void
}

define internal void @untouched() noinline optnone {
  ret void
}

define internal void @beside_setjmp() {
  ret void
}

define void @sets_jump() {
  call i32 @setjmp(ptr null)
  call void @beside_setjmp()
  ret void
}

define i32 @main(i32 %x) mustprogress {
  %local = alloca i32
  call void @only(ptr %local)
  %r = call i32 @tiny(i32 %x)
  call void @marked()
  call void @replaceable()
  call void @in_ram()
  call void @jumps()
  call void @looks_up()
  call void @reads_lr()
  call void @grows(i32 %x)
  call void @takes_copy(ptr byval(i32) %local)
  call void @other_cpu()
  call void @deep()
  call void @defines_label()
  call void @untouched()
  ret i32 %r
}
!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
