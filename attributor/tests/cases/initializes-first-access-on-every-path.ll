; Bytes are initialised if a plain write is their first access on every path, a path that leaves early included.
; has: @fields arg0 initializes=(0,4),(8,12)
; has: @arms arg0 initializes=(0,2)
; has: @outer arg0 initializes=(4,8),(12,16)
; has: @cleared arg0 initializes=(0,128)
; lacks: @escaped arg0 initializes
; lacks: @special arg0 initializes
; lacks: @exits arg0 initializes
; lacks: @caught arg0 initializes
; lacks: @overlapping arg0 initializes
; lacks: @variable arg0 initializes
target datalayout = "e-p:32:32"
declare void @exit(i32) noreturn
declare void @look()
declare i32 @personality(...)
declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)
declare void @llvm.memmove.p0.p0.i32(ptr, ptr, i32, i1)
@kept = global ptr null

define void @fields(ptr %p) {
  %second = getelementptr i8, ptr %p, i32 4
  %third = getelementptr i8, ptr %p, i32 8
  %v = load i32, ptr %second
  call void @look()
  store i64 0, ptr %p
  store i32 %v, ptr %third
  ret void
}

define void @arms(ptr %p, i1 %c) {
  br i1 %c, label %wide, label %narrow
wide:
  store i32 0, ptr %p
  ret void
narrow:
  store i16 0, ptr %p
  ret void
}

define void @outer(ptr %p) {
  %inner = getelementptr i8, ptr %p, i32 4
  call void @fields(ptr %inner)
  store i32 0, ptr %p
  ret void
}

define void @cleared(ptr %p) {
  call void @llvm.memset.p0.i32(ptr %p, i8 0, i32 1000, i1 false)
  ret void
}

define void @variable(ptr %p, i32 %n) {
  call void @llvm.memset.p0.i32(ptr %p, i8 0, i32 %n, i1 false)
  ret void
}

define void @escaped(ptr %p) {
  store ptr %p, ptr @kept
  call void @look()
  store i32 0, ptr %p
  ret void
}

define void @special(ptr %p) {
  store volatile i32 0, ptr %p
  store i32 0, ptr %p
  ret void
}

define void @exits(ptr %p, i1 %c) {
  br i1 %c, label %leave, label %write
leave:
  call void @exit(i32 0)
  unreachable
write:
  store i32 0, ptr %p
  ret void
}

define void @caught(ptr %p) personality ptr @personality {
  invoke void @fields(ptr %p) to label %done unwind label %pad
pad:
  landingpad { ptr, i32 } catch ptr null
  br label %done
done:
  ret void
}

define void @overlapping(ptr %p) {
  %next = getelementptr i8, ptr %p, i32 1
  call void @llvm.memmove.p0.p0.i32(ptr %p, ptr %next, i32 4, i1 false)
  ret void
}
