; Values stay in the registers that a callee leaves alone.
target triple = "thumbv7em-none-eabihf"

declare void @abort() noreturn

; The way to `abort` changes everything, but never comes back.
define i32 @checked(i32 %x) {
  %is_bad = icmp slt i32 %x, 0
  br i1 %is_bad, label %fail, label %fine
fail:
  call void @abort()
  unreachable
fine:
  %result = add i32 %x, 1
  ret i32 %result
}
;;   cmp r0, #0
;;   itt pl
;;   addpl r0, #1
;;   bxpl lr
;;   push {r3, lr}
;;   bl abort

define i32 @past_abort(i32 %x, i32 %kept) {
  %result = call i32 @checked(i32 %x)
  %sum = add i32 %result, %kept
  ret i32 %sum
}
;;   push {r3, lr}
;;   bl .Lstart1 @ checked
;;   add r0, r1
;;   pop {r3, pc}

define i32 @recursive(i32 %x) {
  %is_zero = icmp eq i32 %x, 0
  br i1 %is_zero, label %done, label %deeper
deeper:
  %less = sub i32 %x, 1
  %inner = call i32 @recursive(i32 %less)
  %result = shl i32 %inner, 1
  ret i32 %result
done:
  ret i32 1
}
;;   cbz r0, .LBB3_2
;;   push {r3, lr}
;;   subs r0, #1
;;   bl .Lstart3 @ recursive
;;   lsls r0, r0, #1
;;   pop {r3, pc}
;; .LBB3_2:
;;   movs r0, #1
;;   bx lr

define i32 @past_recursion(i32 %x, i32 %kept) {
  %result = call i32 @recursive(i32 %x)
  %sum = add i32 %result, %kept
  ret i32 %sum
}
;;   push {r3, lr}
;;   bl .Lstart3 @ recursive
;;   add r0, r1
;;   pop {r3, pc}

; Another definition may replace this one.
define weak i32 @replaceable(i32 %x) {
  ret i32 0
}
;;   movs r0, #0
;;   bx lr

define i32 @past_weak(i32 %x, i32 %kept) {
  %result = call i32 @replaceable(i32 %x)
  %sum = add i32 %result, %kept
  ret i32 %sum
}
;;   push {r4, lr}
;;   mov r4, r1
;;   bl replaceable
;;   add r0, r4
;;   pop {r4, pc}
