; Variables that lie together are reached from one base.
target triple = "thumbv7em-none-eabihf"

@head = internal global i32 0
@tail = internal global i32 0
@count = internal global i32 0

define void @reset(i32 %at) optsize {
  store volatile i32 %at, ptr @head
  store volatile i32 %at, ptr @tail
  store volatile i32 %at, ptr @count
  ret void
}
;;   ldr.n r1, .LBB3_1
;;   str r0, [r1]
;;   str r0, [r1, #4]
;;   str r0, [r1, #8]
;;   bx lr
;;   .p2align 2
;; .LBB3_1:
;;   .word head
