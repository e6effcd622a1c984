; A path that needs no frame does not get one.
target triple = "thumbv7em-none-eabihf"

declare i32 @compute()

define i32 @cached(ptr %cache) {
  %known = load i32, ptr %cache
  %is_empty = icmp eq i32 %known, 0
  br i1 %is_empty, label %fill, label %done
fill:
  %fresh = call i32 @compute()
  store i32 %fresh, ptr %cache
  ret i32 %fresh
done:
  ret i32 %known
}
;;   push {r4, lr}
;;   mov r4, r0
;;   ldr r0, [r0]
;;   cbz r0, .LBB1_1
;;   pop {r4, pc}
;; .LBB1_1:
;;   bl compute
;;   str r0, [r4]
;;   pop {r4, pc}
