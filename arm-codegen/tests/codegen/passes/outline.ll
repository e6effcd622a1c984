; What minsize functions repeat is shared: before a call, in the middle and at the end. A leaf needs its lr.
target triple = "thumbv7m-none-eabi"

declare void @report(i32, i32, i32)

define void @first(ptr %port) minsize nounwind {
  store volatile i32 1000, ptr %port
  call void @report(i32 1001, i32 1002, i32 1003)
  call void @report(i32 1001, i32 1002, i32 1003)
  store volatile i32 2000, ptr inttoptr (i32 4000 to ptr)
  store volatile i32 2001, ptr inttoptr (i32 5000 to ptr)
  ret void
}
;;   push {r3, lr}
;;   mov.w r1, #1000
;;   str r1, [r0]
;;   bl OUTLINED_FUNCTION_0
;;   bl OUTLINED_FUNCTION_0
;;   bl OUTLINED_FUNCTION_1
;;   pop {r3, pc}

define void @second() minsize nounwind {
  call void @report(i32 1001, i32 1002, i32 1003)
  store volatile i32 2000, ptr inttoptr (i32 4000 to ptr)
  store volatile i32 2001, ptr inttoptr (i32 5000 to ptr)
  call void @report(i32 1, i32 2, i32 3)
  ret void
}
;;   push {r3, lr}
;;   bl OUTLINED_FUNCTION_0
;;   bl OUTLINED_FUNCTION_1
;;   movs r2, #3
;;   movs r1, #2
;;   movs r0, #1
;;   bl report
;;   pop {r3, pc}

define i32 @leaf(i32 %x) minsize nounwind {
  store volatile i32 2000, ptr inttoptr (i32 4000 to ptr)
  store volatile i32 2001, ptr inttoptr (i32 5000 to ptr)
  ret i32 7
}
;;   mov.w r1, #2000
;;   mov.w r0, #4000
;;   str r1, [r0]
;;   movw r1, #2001
;;   movw r0, #5000
;;   str r1, [r0]
;;   movs r0, #7
;;   bx lr

define void @forbidden() minsize nounwind "nooutline" {
  call void @report(i32 1001, i32 1002, i32 1003)
  ret void
}
;;   push {r3, lr}
;;   movw r0, #1001
;;   movw r1, #1002
;;   movw r2, #1003
;;   bl report
;;   pop {r3, pc}

define void @placed() minsize nounwind section ".ramfunc" {
  call void @report(i32 1001, i32 1002, i32 1003)
  ret void
}
;;   push {r3, lr}
;;   movw r0, #1001
;;   movw r1, #1002
;;   movw r2, #1003
;;   bl report
;;   pop {r3, pc}
