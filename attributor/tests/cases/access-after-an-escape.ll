; A pointer that has escaped is accessed only if something later goes through a pointer that may be the copy.
; has: @set arg1 noread
; has: @set arg1 nowrite
; has: @construct arg0 nowrite
; has: @aligned arg0 nowrite
; has: @aligned arg0 nofree
; lacks: @set arg1 nocapture
; lacks: @reload arg1 nowrite
; lacks: @itself arg0 nowrite
; lacks: @again arg1 nowrite
; lacks: @hand_on arg1 nowrite
; lacks: @publish arg1 nowrite
; lacks: @aligned arg0 nocapture
target datalayout = "e-p:32:32"
declare void @unknown()
declare void @fill(ptr) memory(argmem: write)

define void @set(ptr %holder, ptr %p) {
  store ptr %p, ptr %holder
  %count = getelementptr i8, ptr %holder, i32 4
  %old = load i32, ptr %count
  store i32 1, ptr %count
  ret void
}

define ptr @construct(ptr %p, ptr %pool) {
  %node = load ptr, ptr %pool
  call void @unknown()
  store ptr %p, ptr %node
  store i32 1, ptr %node
  ret ptr %node
}

define void @reload(ptr %holder, ptr %p) {
  store ptr %p, ptr %holder
  %copy = load ptr, ptr %holder
  store i8 0, ptr %copy
  ret void
}

define void @itself(ptr %p) {
  store ptr %p, ptr %p
  ret void
}

define void @again(ptr %holder, ptr %p, i1 %c) {
  br label %loop
loop:
  %copy = load ptr, ptr %holder
  store i8 0, ptr %copy
  store ptr %p, ptr %holder
  br i1 %c, label %loop, label %done
done:
  ret void
}

define void @hand_on(ptr %holder, ptr %p) {
  store ptr %p, ptr %holder
  %copy = load ptr, ptr %holder
  call void @fill(ptr %copy)
  ret void
}

define void @publish(ptr %holder, ptr %p) {
  store ptr %p, ptr %holder
  fence seq_cst
  ret void
}

define i1 @aligned(ptr %p) {
  %address = ptrtoint ptr %p to i32
  %low = and i32 %address, 3
  %is = icmp eq i32 %low, 0
  call void @unknown()
  ret i1 %is
}
