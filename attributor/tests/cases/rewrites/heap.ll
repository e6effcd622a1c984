; Only a small allocation that stays within its function moves, and never in a loop or a recursion.
; only: heap-to-stack
; has: @moves alloca [16 x i8], align 8
; lacks: @moves @free
; lacks: @moves tail call
; has: @large @malloc
; has: @kept @malloc
; has: @freed_elsewhere @malloc
; has: @in_loop @malloc
; has: @recurses @malloc
; has: @freestanding_only @malloc

target datalayout = "e-p:32:32"
@keeper = global ptr null
declare ptr @malloc(i32)
declare void @free(ptr captures(none))

define internal void @fill(ptr %p) {
  store i32 1, ptr %p
  ret void
}

define internal void @drop(ptr %p) {
  call void @free(ptr %p)
  ret void
}

define i32 @moves() {
  %p = tail call ptr @malloc(i32 16)
  tail call void @fill(ptr %p)
  %x = load i32, ptr %p
  tail call void @free(ptr %p)
  ret i32 %x
}

define void @large() {
  %p = call ptr @malloc(i32 4096)
  call void @free(ptr %p)
  ret void
}

define void @kept() {
  %p = call ptr @malloc(i32 4)
  store ptr %p, ptr @keeper
  ret void
}

define void @freed_elsewhere() {
  %p = call ptr @malloc(i32 4)
  call void @drop(ptr %p)
  ret void
}

define void @in_loop(i1 %c) {
  br label %again
again:
  %p = call ptr @malloc(i32 4)
  call void @fill(ptr %p)
  br i1 %c, label %again, label %done
done:
  ret void
}

define void @recurses(i1 %c) {
  %p = call ptr @malloc(i32 4)
  br i1 %c, label %deeper, label %done
deeper:
  call void @recurses(i1 false)
  br label %done
done:
  call void @free(ptr %p)
  ret void
}

define void @freestanding_only() {
  %p = call ptr @malloc(i32 4) nobuiltin
  call void @free(ptr %p)
  ret void
}
