; Variables that are never read go with their stores, and those never written become constants.
; lacks: * @unread
; has: * @table = internal constant
; has: * @blank = internal global
; has: * @placed = internal global
; has: * @used = internal global
; has: * @in_assembly = internal global
; has: @main store i32 1, ptr @used
; has: @main store i32 1, ptr @in_assembly
; has: @main store i32 1, ptr @placed
; has: @main store volatile i32 1, ptr @port

target datalayout = "e-p:32:32"
module asm ".word in_assembly"
@unread = internal global ptr null
@table = internal global [2 x i32] [i32 100000, i32 200000]
@blank = internal global [64 x i32] zeroinitializer
@placed = internal global i32 0, section "settings"
@used = internal global i32 0
@in_assembly = internal global i32 0
@port = internal global i32 0
@llvm.used = appending global [1 x ptr] [ptr @used], section "llvm.metadata"

define i32 @main(i32 %i, ptr %f) {
  store ptr @main, ptr @unread
  store i32 1, ptr @placed
  store i32 1, ptr @used
  store i32 1, ptr @in_assembly
  store volatile i32 1, ptr @port
  %p = getelementptr i32, ptr @table, i32 %i
  %x = load i32, ptr %p
  %q = getelementptr i32, ptr @blank, i32 %i
  %y = load volatile i32, ptr %q
  ret i32 %x
}
