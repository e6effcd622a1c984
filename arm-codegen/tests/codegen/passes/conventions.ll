; A local function whose callers are all known takes its arguments where that is cheapest.
target triple = "thumbv7em-none-eabihf"

declare void @outside(ptr)

define internal i32 @many(i32 %a, i32 %b, i32 %c, i32 %unused, i32 %e) optsize {
  %ab = add i32 %a, %b
  %abc = add i32 %ab, %c
  %sum = add i32 %abc, %e
  ret i32 %sum
}
;;   add r0, r1
;;   add r0, r2
;;   add r0, r4
;;   bx lr

define i32 @no_stack_and_nothing_unused(i32 %a, i32 %b, i32 %c) optsize {
  %sum = call i32 @many(i32 %a, i32 %b, i32 %c, i32 4, i32 5)
  ret i32 %sum
}
;;   push {r4, lr}
;;   movs r4, #5
;;   bl many
;;   pop {r4, pc}

; Saving r0-r3 here costs no bytes, and spares each caller its moves.
define internal void @emit(ptr %context, i32 %code) optsize {
  store i32 %code, ptr %context
  call void @outside(ptr %context)
  ret void
}
;;   push {r0, r1, r2, r3, r4, lr}
;;   mov r0, r4
;;   str r1, [r4]
;;   bl outside
;;   pop {r0, r1, r2, r3, r4, pc}

define void @arguments_survive(ptr %context) optsize {
  call void @emit(ptr %context, i32 1)
  call void @emit(ptr %context, i32 1)
  call void @emit(ptr %context, i32 2)
  ret void
}
;;   push {r4, lr}
;;   mov r4, r0
;;   movs r1, #1
;;   bl emit
;;   bl emit
;;   movs r1, #2
;;   bl emit
;;   pop {r4, pc}

define internal void @second(ptr %item) optsize {
  store volatile ptr %item, ptr %item
  ret void
}
;;   str r1, [r1]
;;   bx lr

define void @where_the_caller_has_it(ptr %context, ptr %item) optsize {
  call void @second(ptr %item)
  call void @emit(ptr %context, i32 3)
  ret void
}
;;   push {r4, lr}
;;   bl second
;;   mov r4, r0
;;   movs r1, #3
;;   bl emit
;;   pop {r4, pc}

define void @and_another_caller(ptr %context, ptr %item) optsize {
  call void @second(ptr %item)
  call void @emit(ptr %context, i32 4)
  ret void
}
;;   push {r4, lr}
;;   bl second
;;   mov r4, r0
;;   movs r1, #4
;;   bl emit
;;   pop {r4, pc}

define internal i32 @returns_second(ptr %log, i32 %x) optsize {
  store volatile i32 %x, ptr %log
  ret i32 %x
}
;;   str r1, [r0]
;;   bx lr

define void @returned_in_r1(ptr %log, i32 %x) optsize {
  %same = call i32 @returns_second(ptr %log, i32 %x)
  store volatile i32 %same, ptr %log
  ret void
}
;;   push {r3, lr}
;;   bl returns_second
;;   str r1, [r0]
;;   pop {r3, pc}
