; A private variable holds its initialiser, or what some live store writes to those bytes.
; has: @level ret range=2..4
; has: @field ret range=7..8
; has: @element ret range=0..10
; has: @cleared ret range=0..6
; has: @pointer ret nonnull
; has: @pointer ret align=8
; has: @work fn nounwind
; lacks: @counter ret range
; lacks: @neighbour ret range
; lacks: @level ret noundef
target datalayout = "e-p:32:32"
declare void @risky()
declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)
@level.v = internal global i32 2
@verbose = internal global i32 0
@counter.v = internal global i32 0
@cleared.v = internal global i32 5
@pointer.v = internal global ptr @record
@record = global i64 0, align 8
@state = internal global { i32, i32 } { i32 7, i32 7 }
@array = internal global [400 x i32] zeroinitializer

define internal void @set(ptr %p, i32 %to) {
  store i32 %to, ptr %p
  ret void
}

define void @change(i32 %any) {
  call void @set(ptr @level.v, i32 3)
  store i32 %any, ptr getelementptr inbounds (i8, ptr @state, i32 4)
  %element = getelementptr inbounds i32, ptr @array, i32 %any
  store i32 9, ptr %element
  call void @llvm.memset.p0.i32(ptr @cleared.v, i8 0, i32 4, i1 false)
  %count = load i32, ptr @counter.v
  %next = add i32 %count, 1
  store i32 %next, ptr @counter.v
  br i1 false, label %dead, label %done
dead:
  store i32 %any, ptr @verbose
  br label %done
done:
  ret void
}

define i32 @element(i32 %i) {
  %p = getelementptr inbounds i32, ptr @array, i32 %i
  %v = load i32, ptr %p
  ret i32 %v
}

define i32 @level() {
  %v = load i32, ptr @level.v
  ret i32 %v
}

define i32 @counter() {
  %v = load i32, ptr @counter.v
  ret i32 %v
}

define i32 @cleared() {
  %v = load i32, ptr @cleared.v
  ret i32 %v
}

define ptr @pointer() {
  %v = load ptr, ptr @pointer.v
  ret ptr %v
}

define i32 @field() {
  %v = load i32, ptr @state
  ret i32 %v
}

define i32 @neighbour() {
  %v = load i32, ptr getelementptr inbounds (i8, ptr @state, i32 4)
  ret i32 %v
}

define void @work() {
  %v = load i32, ptr @verbose
  %bad = icmp ne i32 %v, 0
  br i1 %bad, label %fail, label %done
fail:
  call void @risky()
  br label %done
done:
  ret void
}
